package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/datasets"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/settings"
)

// Report stores news of tries. Each report is stored or refused alone. One that could not be stored this time gets
// no receipt, and its runner sends it again.
func (s *Service) Report(ctx context.Context, reports []*api.Report) ([]*api.Receipt, error) {
	if err := authz.RequireSome(ctx, authz.Run); err != nil {
		return nil, err
	}
	refusals := make([]string, len(reports))
	errs := s.WriteEach(ctx, len(reports), func(tx *Tx, i int, _ []error) (err error) {
		refusals[i], err = tx.report(reports[i])
		return err
	})
	receipts := make([]*api.Receipt, 0, len(reports))
	for i, r := range reports {
		err := errs[i]
		if err != nil && s.unstorable(r, err) {
			refusals[i], err = s.failUnstored(ctx, r, err)
		}
		if api.CodeOf(err) == api.Unavailable {
			return nil, err
		}
		if err == nil {
			receipts = append(receipts, &api.Receipt{InstanceID: r.InstanceID, TryNumber: r.TryNumber, Refused: refusals[i]})
		}
	}
	return receipts, nil
}

// reportedInstance returns the instance that a report is about, or else why the caller cannot report that try.
func (tx *Tx) reportedInstance(r *api.Report) (in runs.Instance, refused string, err error) {
	in, err = tx.runs.Instance(r.InstanceID)
	if err == nil {
		err = authz.Require(tx.Ctx, authz.Run, in.Run.Graph.Name)
	}
	if err == nil {
		err = tx.mayBeRunner(authz.Caller(tx.Ctx), in.Runner)
	}
	switch code := api.CodeOf(err); {
	case code != "" && code != api.Unavailable:
		return in, err.Error(), nil
	case err == nil && (r.TryNumber < 1 || r.TryNumber > in.TryNumber):
		return in, fmt.Sprintf("try %d of %s has not begun", r.TryNumber, in.TaskName), nil
	}
	return in, "", err
}

// staleReport says why a report can no longer change its instance, or returns "".
func staleReport(in runs.Instance, r *api.Report) string {
	// A sensor keeps its try number when a runner loses it. If that runner comes back, it is ordered to stop, and its
	// report of that must not end the poke of the runner that has the try now.
	superseded := r.Result != nil && r.Result.Outcome == api.Stopped && in.Task.Pokes() && in.State != api.Restarting
	if r.TryNumber != in.TryNumber || !runs.Held(in.TaskInstance) || superseded {
		return fmt.Sprintf("try %d of %s is no longer running", r.TryNumber, in.TaskName)
	}
	return ""
}

// report returns the reason if it refuses a report. It keeps the log of a try that is over. An error is a failure to store.
func (tx *Tx) report(r *api.Report) (refused string, _ error) {
	in, refused, err := tx.reportedInstance(r)
	if refused != "" || err != nil {
		return refused, err
	}
	printed := pokeDigest(in, r)
	if printed == "" || printed != in.Detail.PokeLog {
		if err := tx.storeLog(in, r.TryNumber, r.Log); err != nil {
			return "", err
		}
	}
	if refused := staleReport(in, r); refused != "" {
		return refused, nil
	}
	if err := tx.runs.StoreRendered(in, r.Rendered); err != nil {
		return "", err
	}
	if r.Started && in.State == api.Queued {
		if !in.Detail.Resumes {
			in.StartedAt = new(tx.Now)
		}
		if err := tx.runs.Move(in, api.Running, runs.Change{}); err != nil {
			return "", err
		}
	}
	if err := tx.storeNews(in, r.News); err != nil {
		return "", err
	}
	if r.Result == nil {
		return "", nil
	}
	if r.Result.Outcome == api.Rescheduled {
		in.Detail.PokeLog = printed
	}
	return "", tx.finish(in, r.Result)
}

func (tx *Tx) finish(in runs.Instance, result *api.Result) error {
	if result.ExitCode != nil && *result.ExitCode != 0 {
		in.Detail.ExitCode = result.ExitCode
	}
	if in.State == api.Restarting {
		return tx.restart(in)
	}
	if err := checkXComs(result.XComs); err != nil {
		return tx.runs.Fail(in, err.Error(), runs.Never)
	}
	if err := tx.runs.StoreXComs(in, result.XComs...); errors.Is(err, settings.ErrKeyMissing) {
		return tx.runs.Fail(in, "its XCom holds a secret, and "+err.Error(), runs.Delayed)
	} else if err != nil {
		return err
	}
	if err := tx.runs.NoteReads(in, result.Read); err != nil {
		return err
	}
	switch result.Outcome {
	case api.Succeeded:
		return tx.succeed(in, result)
	case api.Declined:
		return tx.runs.Move(in, api.Skipped, runs.Change{Reason: cmp.Or(result.Error, "it asked to be skipped")})
	case api.Rescheduled:
		return tx.reschedule(in, result)
	case api.Errored:
		return tx.runs.Fail(in, result.Error, runs.Delayed)
	case api.Fatal:
		return tx.runs.Fail(in, result.Error, runs.Never)
	}
	return tx.interrupt(in, cmp.Or(result.Error, "its runner stopped it"))
}

// restart frees a cleared instance once its runner has let go of it.
func (tx *Tx) restart(in runs.Instance) error {
	if in.Task.Expand != nil {
		tx.runs.Revise(in.Run) // it loses its item, which no event tells
	}
	return tx.runs.Wipe("it was cleared while it ran", in)
}

func (tx *Tx) succeed(in runs.Instance, result *api.Result) (err error) {
	var returned json.RawMessage
	if at := slices.IndexFunc(result.XComs, func(x api.XCom) bool { return x.Key == api.ReturnValue }); at >= 0 {
		returned = result.XComs[at].Value
		if result.XComs[at].Secret && in.Task.Branch {
			return tx.runs.Fail(in, "the result of the branch holds a secret", runs.Never)
		}
	}
	if in.Detail.Choice, err = plan.Choose(in.Run.Graph, in.Task, returned); err != nil {
		return tx.runs.Fail(in, err.Error(), runs.Delayed)
	}
	if in.Detail.Choice == nil && len(result.Skip) > 0 {
		in.Detail.Choice = &api.Choice{Skip: result.Skip}
	}
	var details runs.OutletDetails
	if len(result.Details) > 0 && json.Unmarshal(result.Details, &details) != nil {
		return tx.runs.Fail(in, "the details of its outlets are not a JSON object", runs.Never)
	}
	for uri, detail := range details {
		if len(detail) > datasets.MaxDetails {
			return tx.runs.Fail(in, fmt.Sprintf("the details for %s are larger than the limit of %d KiB", uri, datasets.MaxDetails>>10), runs.Never)
		}
	}
	in.Detail.Resume = nil
	if err := tx.runs.Move(in, api.Success, runs.Change{Details: details}); err != nil {
		return err
	}
	return tx.runs.ScheduleFollowers(in)
}

func (tx *Tx) reschedule(in runs.Instance, result *api.Result) (err error) {
	due := cmp.Or(result.ResumeAt, new(tx.Now)).UTC().Truncate(time.Microsecond)
	if in.Detail.Resumes && in.DueAt != nil && in.DueAt.Equal(due) && result.ResumeAt != nil {
		return nil // the last stay's report, sent again
	}
	if in.Detail.LogOffset, err = tx.logEnd(in); err != nil {
		return err
	}
	in.DueAt, in.Detail.Resume, in.Detail.Resumes = &due, result.Resume, true
	if len(result.Approval) > 0 && string(result.Approval) != "null" {
		return tx.ask(in, result.Approval)
	}
	return tx.runs.Move(in, api.UpForReschedule, runs.Change{Reason: result.Error})
}

// ask has a try that has left its runner wait for a person.
func (tx *Tx) ask(in runs.Instance, question json.RawMessage) error {
	var asked api.Approval
	err := json.Unmarshal(question, &asked)
	if err == nil {
		_, err = dag.ReadParams(asked.Params)
	}
	switch {
	case err != nil:
		return tx.runs.Fail(in, "its question for a person cannot be read: "+err.Error(), runs.Never)
	case len(question) > dag.MaxApprovalParams+commit.MaxText:
		return tx.runs.Fail(in, fmt.Sprintf("its question for a person is larger than %d KiB", (dag.MaxApprovalParams+commit.MaxText)>>10), runs.Never)
	case in.Callback != "":
		return tx.runs.Fail(in, "a callback cannot ask a person", runs.Never)
	case asked.Until != nil:
		asked.Until = new(asked.Until.UTC().Truncate(time.Microsecond))
	}
	return tx.runs.Ask(in, asked)
}

// ReportExternal stores what another tool says of a task with external: true.
func (s *Service) ReportExternal(ctx context.Context, id int, to api.TaskState, cause string, result json.RawMessage) error {
	return s.Write(ctx, func(tx *Tx) error {
		in, err := tx.runs.Instance(id)
		if err != nil {
			return err
		}
		if name := in.Run.Graph.Name; !authz.Caller(ctx).Can(authz.Operate, name) {
			if err := authz.Require(ctx, authz.Report, name); err != nil {
				return err
			}
		}
		outcome, ends := map[api.TaskState]api.Outcome{api.Success: api.Succeeded, api.Failed: api.Errored, api.Skipped: api.Declined}[to]
		switch {
		case !in.Task.External:
			return api.Errorf(api.BadInput, "task %s is not external", in.TaskName)
		case !ends && to != api.Running:
			return api.Errorf(api.BadInput, "an external task is reported as RUNNING, SUCCESS, FAILED or SKIPPED, not %s", to)
		case in.State == to:
			return nil
		case in.State != api.Running && (in.State != api.Deferred || in.Detail.Gated):
			return api.Errorf(api.Conflict, "task %s is %s, and takes a report only once it is DEFERRED and until it ends", in.TaskName, in.State)
		}
		if err := tx.Audit("reportTask", in.Run.Graph.Name, fmt.Sprintf("%s %s %s", in.Run.Name, in.TaskName, to)); err != nil {
			return err
		}
		if !ends {
			return tx.runs.Move(in, api.Running, runs.Change{})
		}
		ended := &api.Result{Outcome: outcome, Error: cause}
		if result != nil {
			ended.XComs = []api.XCom{{Key: api.ReturnValue, Value: result}}
		}
		if err := checkXComs(ended.XComs); err != nil {
			return err
		}
		return tx.finish(in, ended)
	})
}
