package api_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

const viewedDags = `
name: shop.sales
tags: [core, money]
params: {bad: "0"}
tasks:
  - {name: start}
  - name: load
    upstream: [start]
    tasks:
      - {name: part, expand: {n: ["1", "2"]}, bash: "test {{ item.n }} != {{ params.bad }}"}
  - {name: %s, upstream: [load]}
---
name: other
tags: [core]
paused: true
tasks: [{name: only}]
`

type viewedTally struct {
	Start                     string
	Active, Succeeded, Failed int
}

func expectView(t *testing.T, what string, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("%s: got %v, want %s", what, got, want)
	}
}

func TestViewsSumUpHistory(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(viewedDags, "old_end")
		first := s.Trigger("shop.sales", servertest.Vars{"date": "2024-03-01T10:00:00Z"})
		s.Await("shop.sales", "SUCCESS")
		s.Apply(viewedDags, "end")
		last := s.Trigger("shop.sales", servertest.Vars{"date": "2024-03-02T10:00:00Z"})
		middle := s.Trigger("shop.sales", servertest.Vars{"date": "2024-03-01T23:30:00Z", "conf": map[string]string{"bad": "2"}})
		s.Await("shop.sales", "SUCCESS", "FAILED", "SUCCESS")
		s.Trigger("other")

		type grid struct {
			HasEarlier bool
			Runs       []struct{ ID string }
			Rows       []struct {
				Task, Group, States string
				Mapped              bool
			}
			Durations []struct {
				Task    string
				Seconds []*float64
			}
		}
		var data struct {
			Dag struct {
				All, Earlier grid
				UTC, Warsaw  []viewedTally
			}
			Node     struct{ InstancesOf []struct{ State string } }
			Activity struct{ Hours []viewedTally }
			DagNames []string
			DagTags  []struct {
				Tag   string
				Count int
			}
		}
		s.Do(`query($last: ID!, $middle: ID!) {
			dag(name: "shop.sales") {
				all: grid { ...grid }
				earlier: grid(runs: 1, before: $last) { ...grid }
				utc: calendar(from: "2024-03-01T00:00:00Z", to: "2024-03-02T10:00:00Z") { ...tally }
				warsaw: calendar(from: "2024-01-01T00:00:00Z", to: "2025-01-01T00:00:00Z", timezone: "Europe/Warsaw") { ...tally }
			}
			node(id: $middle) { ... on DagRun { instancesOf(task: "load.part", from: 1) { state } } }
			activity(hours: 3) { hours { ...tally } }
			dagNames(where: {tag: "money"})
			dagTags { tag count }
		}
		fragment grid on Grid { hasEarlier runs { id } rows { task group mapped states } durations { task seconds } }
		fragment tally on RunTally { start active succeeded failed }`, servertest.Vars{"last": last.ID, "middle": middle.ID}, &data)

		all, earlier := data.Dag.All, data.Dag.Earlier
		expectView(t, "runs", []any{all.Runs, all.HasEarlier}, fmt.Sprintf("[[{%s} {%s} {%s}] false]", first.ID, middle.ID, last.ID))
		expectView(t, "rows", all.Rows, "[{start  SSS false} {load.part load SFS true} {end  .US false} {old_end  S.. false}]")
		expectView(t, "earlier runs", []any{earlier.Runs, earlier.HasEarlier}, fmt.Sprintf("[[{%s}] true]", middle.ID))
		expectView(t, "earlier rows", earlier.Rows, "[{start  S false} {load.part load F true} {end  U false}]")
		timed := map[string][]*float64{}
		for _, one := range all.Durations {
			timed[one.Task] = one.Seconds
		}
		if part := timed["load.part"]; len(part) != 3 || slices.Contains(part, nil) {
			t.Errorf("load.part took %v", part)
		}
		expectView(t, "days in UTC", data.Dag.UTC, "[{2024-03-01T00:00:00Z 0 1 1}]")
		expectView(t, "days in Warsaw", data.Dag.Warsaw, "[{2024-02-29T23:00:00Z 0 1 0} {2024-03-01T23:00:00Z 0 1 1}]")
		expectView(t, "instances", data.Node.InstancesOf, "[{FAILED}]")
		expectView(t, "names", data.DagNames, "[shop.sales]")
		expectView(t, "tags", data.DagTags, "[{core 2} {money 1}]")
		var sum viewedTally
		for _, hour := range data.Activity.Hours {
			sum = viewedTally{"", sum.Active + hour.Active, sum.Succeeded + hour.Succeeded, sum.Failed + hour.Failed}
		}
		expectView(t, "activity", []any{len(data.Activity.Hours), sum}, "[3 { 1 2 1}]")

		s.Refused(`{ dag(name: "other") { grid(runs: 366) { hasEarlier } } }`, nil, "LIMIT_EXCEEDED", "365")
		s.Refused(`{ dag(name: "other") { calendar(from: "2020-01-01T00:00:00Z", to: "2024-01-01T00:00:00Z") { start } } }`, nil, "LIMIT_EXCEEDED", "400")
		s.Refused(`{ activity(hours: 0) { truncated } }`, nil, "LIMIT_EXCEEDED", "168")
	})
}

func TestViewsShowOnlyWhatTheCallerMaySee(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(viewedDags, "end")
		s.Trigger("shop.sales")
		s.Trigger("other")
		var made struct{ CreateToken struct{ Secret string } }
		s.Do(`mutation { createToken(name: "narrow", grants: [{role: VIEWER, dags: "other"}]) { secret } }`, nil, &made)
		var data struct {
			DagNames []string
			DagTags  []struct{ Tag string }
			Activity struct{ Hours []viewedTally }
			Dag      struct {
				Grid struct{ Rows []struct{ States string } }
			}
		}
		s.As(made.CreateToken.Secret).Do(`{ dagNames dagTags { tag } activity(hours: 2) { hours { active succeeded } }
			dag(name: "other") { grid { rows { states } } } }`, nil, &data)
		runs := 0
		for _, hour := range data.Activity.Hours {
			runs += hour.Active + hour.Succeeded
		}
		expectView(t, "a narrow viewer's views", []any{data.DagNames, data.DagTags, runs, data.Dag.Grid.Rows}, "[[other] [{core}] 1 [{N}]]")
	})
}
