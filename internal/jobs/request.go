package jobs

import (
	"context"
	"unicode/utf8"

	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// format1HeadingLength is the number of characters to which a Run of format 1 cuts an ignored column's heading.
const format1HeadingLength = 60

// ReadRecordRequest returns a job's request, in the form that keeps its meaning in this release.
func (s *Store) ReadRecordRequest(ctx context.Context, r Record) (*pb.SolveRequest, error) {
	request := &pb.SolveRequest{}
	if err := s.ReadFile(ctx, r, r.GetRequest(), request); err != nil {
		return nil, err
	}
	if r.GetFormatVersion() == 1 {
		upgradeFormat1Request(request, r.GetProgress().GetRun())
	}
	return request, nil
}

// upgradeFormat1Request states what format 1 implied, so that the job's saved plan stays feasible: any vehicle can
// deliver any order, a re-plan has no time, and the columns that its run ignored are not constraints.
func upgradeFormat1Request(request *pb.SolveRequest, run *pb.Run) {
	request.Interchangeable = new(true)
	if request.GetEarlier() != nil {
		request.Now = new(0.0)
	}
	file := request.GetFile()
	for _, heading := range run.GetIgnoredColumns() {
		if file == nil || utf8.RuneCountInString(heading) >= format1HeadingLength {
			continue
		}
		if file.Options == nil {
			file.Options = &pb.ReadOptions{}
		}
		file.Options.IgnoredColumns = append(file.Options.IgnoredColumns, heading)
	}
}
