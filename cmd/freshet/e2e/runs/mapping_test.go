package runs_test

import (
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestAGroupWhoseListGrewEndsAfterAFailureBeforeIt(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		fail := servertest.NewLatch(t)
		s.Apply(`{name: d, tasks: [
			{name: list, bash: "if test {{ ti.try_number }} = 1; then echo '[1]'; else echo '[1, 2]'; fi"},
			{name: slow, bash: "test {{ ti.try_number }} = 1 || { %s; false; }"},
			{name: g, expand: {x: {xcom: list}}, tasks: [{name: a, upstream: slow}, {name: b}, {name: c, upstream: [a, b], trigger_rule: all_done}]}]}`, fail.Wait())
		run := s.Trigger("d")
		s.Succeeded("d", 1)
		s.Operate(run, "clear", "")
		s.AwaitTask(run, "g.b", "SUCCESS")
		s.LetSchedulerCatchUp()
		fail.Set(t, "")
		s.Succeeded("d", 1)
		s.ExpectOutline(run, "g.a[0] UPSTREAM_FAILED 1, g.b[0] SUCCESS 2, g.b[1] SUCCESS 1, g.c[0] SUCCESS 2, g.c[1] SUCCESS 1, list SUCCESS 2, slow FAILED 2")
	})
}

func TestAllDoneMapsOverTheInstancesThatSucceeded(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, tasks: [{name: some, expand: {x: [1, 2, 3]}, bash: "echo {{ item.x }}; test {{ item.x }} != 2"},
			{name: none, expand: {x: [1, 2]}, bash: "false"},
			{name: m, expand: {x: {xcom: some}}, trigger_rule: all_done}, {name: n, expand: {x: {xcom: none}}, trigger_rule: all_done},
			{name: strict, expand: {x: {xcom: some}}}]}`)
		run := s.Trigger("d")
		s.Await("d", "FAILED")
		s.ExpectOutline(run, "m[0] SUCCESS 1, m[1] SUCCESS 1, n UPSTREAM_FAILED 0, none[0] FAILED 1, none[1] FAILED 1, "+
			"some[0] SUCCESS 1, some[1] FAILED 1, some[2] SUCCESS 1, strict UPSTREAM_FAILED 0")
	})
}

func TestATaskInsideAGroupGoesOnWhenItsListComesAfterTheTasksBeforeItHaveEnded(t *testing.T) {
	s := servertest.Start(t, "")
	listed := servertest.NewLatch(t)
	s.Apply(`{name: d, tasks: [{name: list, bash: "%s; echo '[1, 2]'"}, {name: fails, bash: "false"},
		{name: g, upstream: fails, expand: {x: {xcom: list}}, tasks: [{name: a}, {name: b, upstream: a, trigger_rule: all_done}]}]}`, listed.Wait())
	run := s.Trigger("d")
	s.AwaitTask(run, "g.a", "UPSTREAM_FAILED")
	s.LetSchedulerCatchUp()
	listed.Set(t, "")
	s.Succeeded("d", 1)
	s.ExpectOutline(run, "fails FAILED 1, g.a UPSTREAM_FAILED 0, g.b[0] SUCCESS 1, g.b[1] SUCCESS 1, list SUCCESS 1")
}
