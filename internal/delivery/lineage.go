package delivery

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/internal/timetable"
	"github.com/freshet-dev/freshet/internal/webhook"
)

// Lineage says where to send OpenLineage events about the runs here.
type Lineage struct {
	URL       string // empty sends none; with no path it gets the usual one
	Key       string // a bearer token
	Namespace string
}

func (l Lineage) check() error {
	if _, err := webhook.Origin(l.URL); l.URL != "" && err != nil {
		return fmt.Errorf("--openlineage-url: %w", err)
	}
	if strings.ContainsFunc(l.Key, unicode.IsControl) {
		return errors.New("--openlineage-key cannot hold a line break or another control character")
	}
	return openlineage.CheckNamespace(l.Namespace)
}

// lineageTypes has the states of runs and task instances that OpenLineage has a word for.
var lineageTypes = map[api.TaskState]openlineage.Type{
	api.Running: openlineage.Start, api.Success: openlineage.Complete, api.Failed: openlineage.Fail, api.UpForRetry: openlineage.Fail,
	api.Skipped: openlineage.Abort, api.Restarting: openlineage.Abort,
}

// TellsLineage reports whether an event may become an OpenLineage event.
func TellsLineage(e *api.Event) bool {
	kind := lineageTypes[api.TaskState(e.State)]
	return kind != "" && (e.Kind == api.RunEvent || e.Kind == api.TaskEvent && (e.TryNumber > 0 || kind == openlineage.Complete))
}

// maxRemembered bounds each of a lineageReceiver's maps, which only spare it a query or a repeated START.
const maxRemembered = 50_000

type lineageReceiver struct {
	Lineage
	service *Service
	runs    map[int]*ent.DagRun
	begun   map[subject]int // the position of the START that was worded for it
}

type subject struct {
	run int
	try api.TryRef
}

func newLineageReceiver(config Lineage, s *Service) *lineageReceiver {
	if address, err := url.Parse(config.URL); err == nil && strings.Trim(address.Path, "/") == "" {
		address.Path = "/api/v1/lineage"
		config.URL = address.String()
	}
	return &lineageReceiver{Lineage: config, service: s, runs: map[int]*ent.DagRun{}, begun: map[subject]int{}}
}

func (*lineageReceiver) wants(e *api.Event) bool { return TellsLineage(e) }

// An event that the receiver cannot read must not hold up the rest.
func (*lineageReceiver) hopeless(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge || status == http.StatusUnprocessableEntity
}

func (r *lineageReceiver) messages(ctx context.Context, e *api.Event) ([]message, error) {
	telling, run, err := r.telling(ctx, e)
	if run == nil || err != nil {
		return nil, err
	}
	who := subject{e.RunID, telling.Try}
	begunAt, begun := r.begun[who]
	if telling.Type == openlineage.Start {
		if begun && begunAt != e.ID { // a sensor that pokes again, or a run that was queued again
			return nil, nil
		}
		r.begun[who] = e.ID
		return []message{r.message(telling)}, nil
	}
	delete(r.begun, who)
	if telling.Task == nil {
		delete(r.runs, e.RunID)
	}
	if begun {
		return []message{r.message(telling)}, nil
	}
	// It never ran on a runner, or it began before this server led. Either way its end needs a start.
	start := telling
	start.Type = openlineage.Start
	startedAt := run.StartedAt
	if telling.Task != nil {
		ti, err := r.service.Store.Read.TaskInstance.Query().Where(taskinstance.ID(e.InstanceID)).Select(taskinstance.FieldStartedAt).First(ctx)
		if err != nil {
			return nil, ent.MaskNotFound(err)
		}
		startedAt = ti.StartedAt
		if startedAt == nil && telling.Type == openlineage.Abort { // the try is an earlier one, which has ended
			return nil, nil
		}
	}
	if startedAt != nil && startedAt.Before(e.At) {
		start.At = *startedAt
	}
	return []message{r.message(start), r.message(telling)}, nil
}

// telling returns no run for one that is gone, or that Airflow tells of itself.
func (r *lineageReceiver) telling(ctx context.Context, e *api.Event) (t openlineage.Telling, run *ent.DagRun, err error) {
	if len(r.runs) > maxRemembered || len(r.begun) > maxRemembered {
		clear(r.runs)
		clear(r.begun)
	}
	run = r.runs[e.RunID]
	if run == nil {
		if run, err = r.service.Store.Read.DagRun.Get(ctx, e.RunID); err != nil {
			return t, nil, ent.MaskNotFound(err)
		}
		run.Conf, r.runs[run.ID] = nil, run
	}
	graph, err := r.service.Graphs.Get(ctx, run.VersionID)
	if run.Kind == api.TrackedRun || api.CodeOf(err) == api.InvalidDag || api.CodeOf(err) == api.NotFound {
		return t, nil, nil
	} else if err != nil {
		return t, nil, err
	}
	t = openlineage.Telling{
		Run: openlineage.OwnRun{Namespace: r.Namespace, Dag: e.DagName, Name: e.RunName, ID: e.RunID}, Graph: graph,
		Interval: timetable.Interval{Start: run.DataIntervalStart, End: run.DataIntervalEnd},
		Type:     lineageTypes[api.TaskState(e.State)], At: e.At, Problem: e.Message,
	}
	if e.Kind == api.TaskEvent {
		t.Task = facts.TaskOf(graph, &ent.TaskInstance{TaskName: e.TaskName})
		t.Try, t.MapIndex = api.TryRef{InstanceID: e.InstanceID, TryNumber: e.TryNumber}, e.MapIndex
	}
	return t, run, nil
}

func (r *lineageReceiver) message(t openlineage.Telling) message {
	return message{r.URL, t.JSON(), func(time.Time) http.Header {
		if r.Key == "" {
			return http.Header{}
		}
		return http.Header{"Authorization": {"Bearer " + r.Key}}
	}}
}
