package format

import (
	"bufio"
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/activeroute/activeroute/cvrp"
)

const (
	svgSize, svgMargin = 1000.0, 60.0
	// maxLabelledStopCount is the largest stop count for which ids are drawn. Above it they are only tooltips.
	maxLabelledStopCount = 100
	// goldenAngle is the hue step between consecutive routes, in degrees. It keeps their colours distinct.
	goldenAngle = 137.5
)

func writeSVG(w io.Writer, problem *cvrp.Problem, plan cvrp.Plan) error {
	out := bufio.NewWriter(w)
	points := problem.Layout()
	corner, span := cvrp.Bounds(points)
	scale := svgSize / cmp.Or(span, 1)
	height := 0.0
	for _, point := range points {
		height = max(height, (point.Y-corner.Y)*scale)
	}
	getPixelPosition := func(node int) (x, y float64) {
		return svgMargin + (points[node].X-corner.X)*scale, svgMargin + height - (points[node].Y-corner.Y)*scale
	}
	drawNode := func(node int, radius float64, style, tooltip string) {
		id := escapeXML(problem.ID(node))
		x, y := getPixelPosition(node)
		fmt.Fprintf(out, `<circle cx="%.1f" cy="%.1f" r="%g" %s><title>%s: %s</title></circle>`+"\n",
			x, y, radius, style, id, tooltip)
		if problem.StopCount() <= maxLabelledStopCount {
			fmt.Fprintf(out, `<text x="%.1f" y="%.1f">%s</text>`+"\n", x, y-radius-3, id)
		}
	}
	fmt.Fprintf(out, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %.0f %.0f" `+
		`font-family="sans-serif" font-size="12" text-anchor="middle">`+"\n", svgSize+2*svgMargin, height+2*svgMargin)
	fmt.Fprintln(out, `<rect width="100%" height="100%" fill="white"/>`)
	radius := max(1, 4-float64(problem.StopCount()/500))
	for i, route := range plan {
		if len(route) == 0 {
			continue
		}
		label := fmt.Sprint("route ", i+1)
		if problem.HasFleet() {
			label += " (" + escapeXML(problem.Vehicle(i).Name) + ")"
		}
		colour := fmt.Sprintf("hsl(%d,65%%,42%%)", int(float64(i)*goldenAngle)%360)
		fmt.Fprintf(out, `<polyline fill="none" stroke="%s" stroke-width="%g" points="`, colour, radius/2)
		for _, node := range listRouteNodes(problem, i, route) {
			x, y := getPixelPosition(node)
			fmt.Fprintf(out, "%.1f,%.1f ", x, y)
		}
		fmt.Fprintln(out, `"/>`)
		for j, visit := range route {
			drawNode(visit.Stop, radius, `fill="`+colour+`"`, fmt.Sprintf("%s, stop %d", label, j+1))
		}
	}
	for _, unassigned := range problem.LeftOut(plan) {
		drawNode(unassigned.Stop, radius+1, `fill="white" stroke="red"`, "left out, "+unassigned.Reason.String())
	}
	for _, depot := range listDepots(problem) {
		drawNode(depot, 8, `fill="black"`, "depot")
	}
	fmt.Fprintln(out, "</svg>")
	return out.Flush()
}

func escapeXML(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // Writes to a strings.Builder never fail.
	return escaped.String()
}
