package main

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/activeroute/activeroute/activesearch"
	"github.com/activeroute/activeroute/format"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

func (c jobsCall) listJobs(limit int, asJSON bool) error {
	table := tabwriter.NewWriter(c.OutOrStdout(), 0, 0, 2, ' ', 0)
	if !asJSON {
		fmt.Fprintln(table, "ID\tSTATE\tCREATED\tMETHOD\tSTOPS\tCOST\tNAME\tLEFT OUT")
	}
	const pageSize = 500
	request := &pb.ListJobsRequest{PageSize: int32(min(cmp.Or(limit, pageSize), pageSize))}
	jobCount := 0
	for {
		page, err := c.ListJobs(c.Context(), request)
		if err != nil {
			return err
		}
		for _, job := range page.GetJobs() {
			jobCount++
			if jobCount > limit && limit > 0 {
				break
			}
			if !asJSON {
				printJobRow(table, job)
			} else if err := printJSON(c.OutOrStdout(), job); err != nil {
				return err
			}
		}
		request.PageToken = page.GetNextPageToken()
		if request.GetPageToken() == "" || jobCount >= limit && limit > 0 {
			return table.Flush()
		}
	}
}

func printJobRow(w io.Writer, job *pb.Job) {
	cost := "-"
	if job.Cost != nil {
		cost = format.CostString(job.GetCost())
	}
	name := strconv.Quote(job.GetName()) // Escapes terminal control codes.
	createTime := job.GetCreateTime().AsTime().Local().Format(time.DateTime)
	method := activesearch.Settings{Method: activesearch.Method(job.GetSettings().GetMethod())}.EffectiveMethod()
	fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%d\t%s\t%s\t%s\n", job.GetId(), formatJobState(job), createTime, method,
		job.GetStops(), cost, name[1:len(name)-1], formatLeftOut(job))
}

func formatLeftOut(job *pb.Job) string {
	var counts []string
	if count := job.GetRequiredLeftOut(); count > 0 {
		counts = append(counts, fmt.Sprint(count, " required"))
	}
	if count := job.GetLeftOut() - job.GetRequiredLeftOut(); count > 0 {
		counts = append(counts, fmt.Sprint(count, " optional"))
	}
	return cmp.Or(strings.Join(counts, ", "), "-")
}
