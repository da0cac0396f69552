// Package openlineage reads OpenLineage events, adds them up, and writes those that tell of Freshet's own runs.
// It uses no database, clock or network.
package openlineage

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

// Limits on an event. docs/openlineage.md lists them for users.
const (
	MaxEventBytes = 16 << 20

	maxDepth     = 1000
	maxNameBytes = 1000 // of a job with its namespace, or of a column
)

// Type is what a run event says has happened.
type Type string

// The types of run event.
const (
	Other    Type = "OTHER"
	Start    Type = "START"
	Running  Type = "RUNNING"
	Complete Type = "COMPLETE"
	Abort    Type = "ABORT"
	Fail     Type = "FAIL"
)

// typesInOrder settles which of two events with the same time is the later.
var typesInOrder = [...]Type{Other, Start, Running, Complete, Abort, Fail}

// Name is a job's or a dataset's name, as OpenLineage spells it.
type Name struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// Path returns the one name by which Freshet knows a job.
func (n Name) Path() string { return n.Namespace + "/" + n.Name }

// Event is a run, job or dataset event that has been checked.
type Event struct {
	Stamp Stamp
	RunID string // empty for a job or dataset event
	Job   Name   // zero for a dataset event

	Inputs, Outputs []Dataset // the subject of a dataset event is its one output

	Sender api.TryRef // the try whose own token brought it, if any

	runFacets, jobFacets rawFacets
}

// Dataset is what one event says of a dataset.
type Dataset struct {
	URI     string
	Aliases []string

	facets, useFacets rawFacets
	lifecycle         string
	columns           *columnClaim // nil without column lineage
}

// DropFacets takes out what the event says of the dataset itself, and leaves how the job used it.
func (d *Dataset) DropFacets() { d.facets, d.columns = nil, nil }

type rawFacets map[string]json.RawMessage

type wireDataset struct {
	Name
	Facets       rawFacets `json:"facets"`
	InputFacets  rawFacets `json:"inputFacets"`
	OutputFacets rawFacets `json:"outputFacets"`
}

type wireEvent struct {
	EventType string `json:"eventType"`
	EventTime string `json:"eventTime"`
	Run       *struct {
		RunID  string    `json:"runId"`
		Facets rawFacets `json:"facets"`
	} `json:"run"`
	Job *struct {
		Name
		Facets rawFacets `json:"facets"`
	} `json:"job"`
	Dataset *wireDataset  `json:"dataset"`
	Inputs  []wireDataset `json:"inputs"`
	Outputs []wireDataset `json:"outputs"`
}

// Parse reads one event. It asks only for what it needs: a facet that it cannot understand is kept, and has no effect.
func Parse(text []byte) (*Event, error) {
	wire, err := decode(text)
	if err != nil {
		return nil, err
	}
	e := &Event{}
	switch {
	case wire.Job != nil:
		e.Job, e.jobFacets = wire.Job.Name, wire.Job.Facets
		if e.Job.Namespace == "" || e.Job.Name == "" || !isName(e.Job.Path()) {
			return nil, fmt.Errorf("job needs a namespace and a name, of at most %d bytes together and with no control characters", maxNameBytes)
		}
	case wire.Run != nil:
		return nil, errors.New("an event with a run needs a job too")
	case wire.Dataset == nil:
		return nil, errors.New("an event needs a run and a job, a job, or a dataset")
	default:
		wire.Inputs, wire.Outputs = nil, []wireDataset{*wire.Dataset}
	}
	if wire.Run != nil {
		e.RunID, e.runFacets = RunID(wire.Run.RunID), wire.Run.Facets
		if e.RunID == "" {
			return nil, fmt.Errorf("run.runId must be a UUID, not %.100q", wire.Run.RunID)
		}
	}
	if e.Stamp, err = wire.stamp(); err != nil {
		return nil, err
	}
	if e.Inputs, err = readDatasets(wire.Inputs, false); err != nil {
		return nil, err
	}
	e.Outputs, err = readDatasets(wire.Outputs, true)
	return e, err
}

func decode(text []byte) (wire wireEvent, _ error) {
	switch {
	case len(text) > MaxEventBytes:
		return wire, fmt.Errorf("the event is larger than the limit of %d MiB: turn off its largest facet, such as spark.logicalPlan", MaxEventBytes>>20)
	case !utf8.Valid(text):
		return wire, errors.New("the event is not UTF-8 text")
	case jsontext.Deeper(text, maxDepth):
		return wire, fmt.Errorf("the event is nested more than %d deep", maxDepth)
	}
	err := json.Unmarshal(text, &wire)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mistyped.Field == "" {
			return wire, errors.New("an event must be a JSON object: a list of them goes to /api/v1/lineage/batch")
		}
		return wire, fmt.Errorf("%s cannot be a JSON %s", strings.ReplaceAll(mistyped.Field, ".Name.", "."), mistyped.Value)
	} else if err != nil {
		return wire, fmt.Errorf("the event is not JSON: %w", err)
	}
	return wire, nil
}

func (wire *wireEvent) stamp() (Stamp, error) {
	at, ok := parseTime(wire.EventTime)
	if !ok {
		return 0, fmt.Errorf("eventTime must be a time from 1970 on, such as 2024-07-01T00:00:00Z, not %.100q", wire.EventTime)
	}
	if wire.Run == nil || wire.EventType == "" {
		return newStamp(at, 0), nil
	}
	for rank, known := range typesInOrder {
		if strings.EqualFold(wire.EventType, string(known)) {
			return newStamp(at, rank), nil
		}
	}
	return 0, fmt.Errorf("eventType must be one of %v, not %.100q", typesInOrder, wire.EventType)
}

// parseTime takes a time with no offset, which some Python clients send, to be in UTC.
func parseTime(text string) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339Nano, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05.999999999"} {
		if at, err := time.Parse(layout, text); err == nil {
			at = at.UTC().Truncate(time.Microsecond)
			return at, at.Year() >= 1970 && at.Year() <= 9000
		}
	}
	return time.Time{}, false
}

// RunID returns the one spelling of a UUID, or "" if the text is none.
func RunID(text string) string {
	id, err := uuid.Parse(text)
	if err != nil {
		return ""
	}
	return id.String()
}

func isName(text string) bool {
	return len(text) <= maxNameBytes && !strings.ContainsFunc(text, unicode.IsControl)
}

func readDatasets(list []wireDataset, output bool) ([]Dataset, error) {
	datasets := make([]Dataset, len(list))
	for i, wire := range list {
		uri, err := wire.URI()
		if err != nil {
			return nil, fmt.Errorf("dataset %.200q: %w", wire.Path(), err)
		}
		d := Dataset{URI: uri, facets: wire.Facets, useFacets: wire.InputFacets}
		for _, name := range facetAs[struct{ Identifiers []Name }](wire.Facets["symlinks"]).Identifiers {
			if alias, err := name.URI(); err == nil && alias != uri {
				d.Aliases = append(d.Aliases, alias)
			}
		}
		if output {
			d.useFacets, d.columns = wire.OutputFacets, readColumnLineage(uri, wire.Facets["columnLineage"])
			d.lifecycle = facetAs[struct{ LifecycleStateChange string }](wire.Facets["lifecycleStateChange"]).LifecycleStateChange
		}
		datasets[i] = d
	}
	return datasets, nil
}

// facetAs reads as much of a facet as has the expected types.
func facetAs[T any](facet json.RawMessage) (value T) {
	if facet != nil {
		_ = json.Unmarshal(facet, &value)
	}
	return value
}
