package model

import (
	"time"

	"github.com/freshet-dev/freshet/internal/api"
)

// Event is an entry of the feed, with null for what does not apply.
type Event struct {
	Cursor                                                 string
	Kind                                                   api.EventKind
	At                                                     time.Time
	State, DagName, RunName, TaskName, DatasetURI, Message *string
	RunID, TaskInstanceID, MapIndex, TryNumber             *int
	CheckName                                              *string
	Readers                                                []string
}

// NewEvent shows an entry of the feed.
func NewEvent(e *api.Event) *Event {
	shown := &Event{
		Cursor: e.Cursor(), Kind: e.Kind, At: e.At, State: unlessZero(&e.State), DagName: unlessZero(&e.DagName),
		RunName: unlessZero(&e.RunName), TaskName: unlessZero(&e.TaskName), DatasetURI: unlessZero(&e.DatasetURI),
		Message: unlessZero(&e.Message), RunID: unlessZero(&e.RunID), TaskInstanceID: unlessZero(&e.InstanceID),
	}
	if e.InstanceID != 0 {
		shown.MapIndex, shown.TryNumber = &e.MapIndex, &e.TryNumber
	}
	if e.Detail != nil {
		shown.Readers, shown.CheckName = e.Detail.Readers, unlessZero(&e.Detail.Check)
	}
	return shown
}

func unlessZero[T comparable](value *T) *T {
	var zero T
	if *value == zero {
		return nil
	}
	return value
}
