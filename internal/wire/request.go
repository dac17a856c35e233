// Package wire converts between protocol messages and domain types, for both local and remote solves.
package wire

import (
	"cmp"
	"math"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/activeroute/activeroute/activesearch"
	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/model"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// MaxRequestBytes is the maximum request size: format.MaxFileBytes plus 1 MiB for the settings.
const MaxRequestBytes = format.MaxFileBytes + 1<<20

// A Call is a decoded SolveRequest.
type Call struct {
	format.Input
	Settings activesearch.Settings
	Delivery
	// UnknownVehicles have stops in the initial plan, and are not in the fleet.
	UnknownVehicles []string
	// Detail is the detail level of every plan but the last.
	Detail format.DetailLevel

	replanFields *pb.SolveRequest // kept while the call NeedsRoads
}

// A Delivery filters and rate-limits a response stream.
type Delivery struct {
	ImprovementsOnly bool
	MinInterval      time.Duration
}

// DecodeDelivery validates message. A nil message gives the zero Delivery, which filters nothing.
func DecodeDelivery(message *pb.Delivery) (Delivery, error) {
	interval, err := decodeDuration("delivery.min_interval", message.GetMinInterval())
	if message.GetFinalOnly() { // The transport drops all other messages, so they need not be encoded.
		interval = math.MaxInt64
	}
	return Delivery{ImprovementsOnly: message.GetImprovementsOnly(), MinInterval: interval}, err
}

// A ModelLoader loads a model by its name in a request.
type ModelLoader func(name string) (*model.Checkpoint, error)

// Load returns the embedded model called name, or else calls m. It returns nil if name is empty.
func (m ModelLoader) Load(name string) (*model.Checkpoint, error) {
	if checkpoint := model.Pretrained(name); checkpoint != nil || name == "" {
		return checkpoint, nil
	}
	checkpoint, err := m(name)
	if err != nil {
		return nil, InvalidArgumentf("settings.model: %v", err)
	}
	return checkpoint, nil
}

// DecodeRequest validates and decodes request. An error names the invalid field or line.
// A client, which has no access to the server's models, passes a nil loader.
func DecodeRequest(request *pb.SolveRequest, loader ModelLoader) (call Call, err error) {
	call.Delivery, err = DecodeDelivery(request.GetDelivery())
	if err != nil {
		return call, err
	}
	input, inputErr := DecodeInput(request) // Decoded first, because a saved request contains settings.
	call.Input = input
	call.Settings, err = decodeSettings(format.Overlay(call.SavedRequest.GetSettings(), request.GetSettings()), loader)
	err = cmp.Or(err, inputErr)
	if err != nil {
		return call, err
	}
	if call.NeedsRoads() {
		call.replanFields = format.Overlay(request)
		call.replanFields.Input = nil
	}
	call.Problem, call.UnknownVehicles, err = applyInitialPlan(request, call.Input)
	return call, err
}

// applyInitialPlan returns input's problem with each re-plan field of request, or else of the saved request.
func applyInitialPlan(
	request *pb.SolveRequest, input format.Input,
) (problem *cvrp.Problem, unknownVehicles []string, err error) {
	request = format.Overlay(input.SavedRequest, request)
	problem = input.Problem
	if request.GetEarlier() == nil {
		if len(request.GetPins()) > 0 {
			return nil, nil, newInitialPlanError("pins", "a pin")
		}
		if request.Now != nil {
			return nil, nil, newInitialPlanError("now", "the time of a re-plan")
		}
		return problem, nil, nil
	}
	initialPlan, err := decodePlan("initial", request.GetInitial(), request.GetInitialFile(), problem)
	if err != nil {
		return nil, nil, err
	}
	initialPlan.Now, initialPlan.Interchangeable = request.Now, request.GetInterchangeable()
	problem, err = initialPlan.Replan(problem, request.GetPins())
	return problem, initialPlan.ListUnknownVehicles(input.Problem), err
}

func newInitialPlanError(field, subject string) error {
	return &format.Error{
		File: field, Field: field, Message: subject + " needs an initial plan", Remedies: []format.Remedy{{Field: "initial"}},
	}
}

// DecodeInput reads a request's problem.
func DecodeInput(request interface {
	GetProblem() *pb.Problem
	GetFile() *pb.ProblemFile
}) (input format.Input, err error) {
	switch {
	case request.GetFile() != nil:
		return format.ReadProblem(request.GetFile())
	case request.GetProblem() != nil:
		return format.DecodeInput(request.GetProblem())
	default:
		return input, InvalidArgumentf("the request needs a problem or a file")
	}
}

func decodePlan(field string, message *pb.Plan, file *pb.File, problem *cvrp.Problem) (format.SavedPlan, error) {
	if file != nil {
		plan, err := format.ReadPlan(file, problem)
		return plan, format.WithField(err, field+"_file")
	}
	plan, err := format.DecodePlan(field, message, problem)
	return plan, format.WithField(err, field)
}

func decodeDuration(field string, duration *durationpb.Duration) (time.Duration, error) {
	if duration != nil && (!duration.IsValid() || duration.AsDuration() < 0) {
		return 0, InvalidArgumentf("%s: must be a valid, non-negative duration", field)
	}
	return duration.AsDuration(), nil
}

func decodeSettings(message *pb.Settings, loader ModelLoader) (activesearch.Settings, error) {
	timeLimit, err := decodeDuration("settings.time_limit", message.GetTimeLimit())
	if err != nil {
		return activesearch.Settings{}, err
	}
	settings := activesearch.Settings{
		Method:       activesearch.Method(message.GetMethod()),
		Policy:       message.GetPolicy(),
		TimeLimit:    timeLimit,
		Iterations:   int(message.GetIterations()),
		Samples:      int(message.GetSamples()),
		Batch:        int(message.GetBatch()),
		Beta:         message.Beta,
		LearningRate: message.LearningRate,
		Seed:         message.Seed,
		Threads:      int(message.GetThreads()),
		Device:       message.GetDevice(),
		Width:        int(message.GetWidth()),
		Layers:       int(message.GetLayers()),
		BeamWidth:    int(message.GetBeamWidth()),
	}
	if loader == nil && message.GetModel() != "" { // Only the server can validate the settings against its model.
		return settings, nil
	}
	settings.Model, err = loader.Load(message.GetModel())
	if err != nil {
		return settings, err
	}
	return settings, settings.Validate()
}
