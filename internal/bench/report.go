package bench

import (
	"bytes"
	"cmp"
	"fmt"
	"html"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"gonum.org/v1/plot/plotter"

	"github.com/activeroute/activeroute/internal/chart"
)

// A column is one solver at one budget.
type column struct{ solver, budget string }

// cellStats aggregates the runs of one table cell. Its mean is reported only if all runs have a result,
// because omitting failed runs would bias it toward easy instances.
type cellStats struct {
	gapSum, secondsSum            float64
	completedCount, expectedCount int
}

func (c *cellStats) String() string {
	if c.completedCount < c.expectedCount {
		return fmt.Sprintf("%d of %d runs", c.completedCount, c.expectedCount)
	}
	return fmt.Sprintf("%.3f", c.gapSum/float64(c.completedCount))
}

// A table has a cellStats for each row and column, both in insertion order.
type table struct {
	rows    []string
	columns []column
	cells   map[string]map[column]*cellStats
}

func buildTable(runs []benchmarkRun, results map[runKey]runResult, getRowLabel func(benchmarkRun) string) table {
	t := table{cells: map[string]map[column]*cellStats{}}
	for _, r := range runs {
		row := getRowLabel(r)
		columnKey := column{solver: r.solver, budget: r.budget}
		if t.cells[row] == nil {
			t.rows = append(t.rows, row)
			t.cells[row] = map[column]*cellStats{}
		}
		if !slices.Contains(t.columns, columnKey) {
			t.columns = append(t.columns, columnKey)
		}
		cell := cmp.Or(t.cells[row][columnKey], &cellStats{})
		t.cells[row][columnKey] = cell
		cell.expectedCount++
		if result, ok := results[r.runKey]; ok {
			result.bestKnown = r.input.BestKnown
			cell.gapSum += result.gapPercent()
			cell.secondsSum += result.seconds
			cell.completedCount++
		}
	}
	return t
}

var markdownEscaper = strings.NewReplacer(`\`, `\\`, "|", `\|`, "[", `\[`, "*", `\*`, "`", "\\`", "\n", " ")

func escapeMarkdown(text string) string { return markdownEscaper.Replace(html.EscapeString(text)) }

func (t table) writeRows(out *strings.Builder) {
	for _, row := range t.rows {
		fmt.Fprintf(out, "| %s |", row)
		for _, columnKey := range t.columns {
			fmt.Fprintf(out, " %s |", t.cells[row][columnKey])
		}
		fmt.Fprintln(out)
	}
}

const meanRow = "**Mean**"

// writeReport writes report.md and gap.svg, and returns the content of report.md.
func writeReport(outputDirectory string, runs []benchmarkRun, results []runResult) (string, error) {
	index := indexByKey(results)
	overall := buildTable(runs, index, func(benchmarkRun) string { return meanRow })
	var out strings.Builder
	out.WriteString("Gap to the best-known cost, in percent.\n\n| Instance |")
	for _, columnKey := range overall.columns {
		fmt.Fprintf(&out, " %s, %s |", escapeMarkdown(columnKey.solver), columnKey.budget)
	}
	out.WriteString("\n|---|" + strings.Repeat("--:|", len(overall.columns)) + "\n")
	buildTable(runs, index, func(r benchmarkRun) string { return escapeMarkdown(r.instance) }).writeRows(&out)
	for _, getRowLabel := range []func(benchmarkRun) string{
		func(r benchmarkRun) string { return "Mean of " + escapeMarkdown(cmp.Or(r.input.Set, "no set")) },
		func(r benchmarkRun) string { return fmt.Sprint("Mean of seed ", r.seed) },
	} {
		if means := buildTable(runs, index, getRowLabel); len(means.rows) > 1 {
			means.writeRows(&out)
		}
	}
	overall.writeRows(&out)
	if err := renameio.WriteFile(filepath.Join(outputDirectory, "report.md"), []byte(out.String()), 0o666); err != nil {
		return "", err
	}
	return out.String(), writePlot(filepath.Join(outputDirectory, "gap.svg"), overall)
}

// writePlot draws a line for each solver, with a point for each budget.
func writePlot(path string, overall table) error {
	var lines []chart.Line
	for _, columnKey := range overall.columns {
		if cell := overall.cells[meanRow][columnKey]; cell.completedCount == cell.expectedCount {
			i := slices.IndexFunc(lines, func(line chart.Line) bool { return line.Name == columnKey.solver })
			if i < 0 {
				i = len(lines)
				lines = append(lines, chart.Line{Name: columnKey.solver})
			}
			lines[i].AddPoint(cell.secondsSum/float64(cell.completedCount), cell.gapSum/float64(cell.completedCount))
			slices.SortFunc(lines[i].Points, func(a, b plotter.XY) int { return cmp.Compare(a.X, b.X) })
		}
	}
	var content bytes.Buffer
	gapChart := chart.Chart{XLabel: "mean wall time, s", YLabel: "mean gap, %", Lines: lines, IncludeZero: true}
	if err := gapChart.WriteSVG(&content); err != nil {
		return err
	}
	return renameio.WriteFile(path, content.Bytes(), 0o666)
}
