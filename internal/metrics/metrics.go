// Package metrics reports the state of the whole installation, and of this server, in Prometheus' text format.
// No label holds anything that a user named, so the series are few and reveal no DAG.
package metrics

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/state"
	"github.com/freshet-dev/freshet/internal/version"
)

// ContentType is that of a report.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

// Metrics counts what happens, and reads the rest when asked.
type Metrics struct {
	state   *state.State
	server  string
	started time.Time

	mu     sync.Mutex
	counts map[counted]int
}

type counted struct {
	kind  api.EventKind
	state string
}

// New starts counting for the server of this name.
func New(s *state.State, server string) *Metrics {
	m := &Metrics{state: s, server: server, started: time.Now(), counts: map[counted]int{}}
	s.Feed.Observe(func(events []*api.Event) {
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, e := range events {
			if e.Kind == api.TaskEvent || e.Kind == api.RunEvent {
				m.counts[counted{e.Kind, e.State}]++
			} else {
				m.counts[counted{kind: e.Kind}]++
			}
		}
	})
	return m
}

// Report returns the metrics. While the database is away it says so, and leaves out what it would have read there.
func (m *Metrics) Report(ctx context.Context) ([]byte, error) {
	if err := authz.Require(ctx, authz.View, authz.Everything); err != nil {
		return nil, err
	}
	var stored, report page
	err := m.readStored(ctx, &stored)
	if err == nil {
		report = stored
	}
	report.gauge("freshet_database_up", "Whether this server can read its database.", truth(err == nil))
	m.writeCounts(&report)
	m.writeProcess(&report)
	return report.Bytes(), nil
}

func (m *Metrics) writeCounts(p *page) {
	m.mu.Lock()
	counts := maps.Clone(m.counts)
	m.mu.Unlock()
	byState := func(kind api.EventKind, states []string) map[string]int {
		values := map[string]int{}
		for _, name := range states {
			values[name] = counts[counted{kind, name}]
		}
		return values
	}
	p.labelled("freshet_run_changes_total", "counter", "Runs that entered each state.", "state", byState(api.RunEvent, api.RunState("").Values()))
	p.labelled("freshet_task_changes_total", "counter", "Task instances that entered each state.", "state", byState(api.TaskEvent, api.TaskState("").Values()))
	p.single("freshet_dataset_updates_total", "counter", "Dataset updates.", float64(counts[counted{kind: api.DatasetEvent}]))
	p.single("freshet_sla_misses_total", "counter", "Missed deadlines.", float64(counts[counted{kind: api.SLAMissEvent}]))
	p.single("freshet_events_total", "counter", "The number of the latest event that this server has seen.", float64(m.state.Feed.Head()))
}

func (m *Metrics) writeProcess(p *page) {
	samples := []metrics.Sample{{Name: "/sched/goroutines:goroutines"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	p.labelled("freshet_build_info", "gauge", "The version of this server.", "version", map[string]int{version.String(): 1})
	p.gauge("go_goroutines", "Goroutines.", float64(samples[0].Value.Uint64()))
	p.gauge("go_gc_heap_live_bytes", "Memory in use at the last garbage collection.", float64(samples[1].Value.Uint64()))
	p.gauge("process_start_time_seconds", "When this server started, in Unix time.", float64(m.started.Unix()))
}

func truth(is bool) float64 {
	if is {
		return 1
	}
	return 0
}

// page is a report being written.
type page struct{ bytes.Buffer }

func (p *page) describe(name, kind, help string) {
	fmt.Fprintf(p, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, kind)
}

func (p *page) gauge(name, help string, value float64) { p.single(name, "gauge", help, value) }

func (p *page) single(name, kind, help string, value float64) {
	p.describe(name, kind, help)
	fmt.Fprintln(p, name, strconv.FormatFloat(value, 'f', -1, 64))
}

func (p *page) labelled(name, kind, help, label string, values map[string]int) {
	p.describe(name, kind, help)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintf(p, "%s{%s=%q} %d\n", name, label, strings.ToLower(key), values[key])
	}
}
