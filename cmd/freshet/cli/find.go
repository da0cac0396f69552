package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag/dates"
)

const RunHelp = "RUN is a run's name or its logical date, in the DAG's time zone; without it, the latest run is meant."

// Arg returns an argument that may have been left out.
func Arg(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}

// suggest names the candidate that is nearest to a mistyped name, if one is near.
func suggest(name string, candidates []string) string {
	best, least := "", min(len(name)/3, 3)+1
	for _, candidate := range candidates {
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if strings.HasSuffix(candidate, "."+name) { // a task in a group
			distance = 0
		}
		if distance < least {
			best, least = candidate, distance
		}
	}
	return TextIf(best != "", fmt.Sprintf(" (did you mean %s?)", best))
}

func (s *Session) FindDag(name string) (*client.Dag, error) {
	found, err := client.GetDag(s.Ctx, s.API, name)
	if err != nil || found.Dag != nil {
		return found.Dag, err
	}
	if filepath.Ext(name) != "" && Exists(name) {
		return nil, NotFoundf("%s is a file: give the name of a DAG on the server, or run the file with freshet test", name)
	}
	if renamed, _ := client.GetRenamedDag(s.Ctx, s.API, name); renamed.RenamedDag != nil { // only for the hint
		return nil, NotFoundf("DAG %s has been renamed to %s", name, renamed.RenamedDag.Name)
	}
	known, _ := client.ListDagNames(s.Ctx, s.API, "") // only for the hint
	return nil, NotFoundf("there is no DAG %q%s", name, suggest(name, known.DagNames))
}

// taskNames is for hints and completion, which do without it if it fails.
func (s *Session) taskNames(dagName string) (names []string) {
	if found, _ := client.ListTaskNames(s.Ctx, s.API, dagName); found.Dag != nil {
		for _, task := range Nodes(found.Dag.CurrentVersion.Tasks.Edges) {
			names = append(names, task.Name)
		}
	}
	return names
}

// RunFilter picks runs. Each part may be left out.
type RunFilter struct {
	Dag      string
	States   []client.RunState
	From, To *time.Time
}

// ListRuns lists one DAG's runs from the latest logical date, and those of all DAGs from the last that was made.
func (s *Session) ListRuns(f RunFilter, limit uint) ([]*client.Run, error) {
	var order *client.DagRunOrder
	if f.Dag != "" {
		order = &client.DagRunOrder{Field: client.DagRunOrderFieldLogicalDate, Direction: client.OrderDirectionAsc}
	}
	return Paginate(s, limit, func(size int, before *string) ([]*client.Run, client.Page, error) {
		found, err := client.ListRuns(s.Ctx, s.API, NilIfZero(f.Dag), f.States, f.From, f.To, order, size, before)
		slices.Reverse(found.Runs.Edges)
		return Nodes(found.Runs.Edges), client.Page{HasNextPage: found.Runs.PageInfo.HasPreviousPage, EndCursor: found.Runs.PageInfo.StartCursor}, err
	})
}

// FindRun returns a DAG's run by its name or its date, or for "" the latest.
func (s *Session) FindRun(dagName, which string) (*client.Run, error) {
	d, err := s.FindDag(dagName)
	switch {
	case err != nil:
		return nil, err
	case which == "" && len(d.RecentRuns) == 0:
		return nil, NotFoundf("%s has no run yet", dagName)
	case which == "":
		return &d.RecentRuns[0], nil
	}
	from, notDate := dates.Parse(which, ZoneOf(d.Timezone))
	if notDate != nil {
		named, err := client.GetRunByName(s.Ctx, s.API, dagName, which)
		if run := OrZero(named.Dag).Run; err != nil || run != nil {
			return run, err
		} else if slices.Contains(s.taskNames(dagName), which) {
			return nil, Usagef("%s is a task, not a run: write %s/%[1]s", which, dagName)
		}
		return nil, NotFoundf("%s has no run of that name, and %w; freshet runs %[1]s lists its runs", dagName, notDate)
	}
	to, _ := ReadLastDate("", which, ZoneOf(d.Timezone))
	switch runs, err := s.ListRuns(RunFilter{Dag: dagName, From: &from, To: to}, 2); {
	case err != nil:
		return nil, err
	case len(runs) == 0:
		return nil, NotFoundf("%s has no run for %s: freshet runs %[1]s lists its runs", dagName, which)
	case len(runs) > 1:
		return nil, Usagef("%s has several runs for %s: give a run's name or its time, as in %s", dagName, which, runs[0].Name)
	default:
		return runs[0], nil
	}
}

// HintOtherRuns points to a recent run in some states, for a user who named no run and may have meant that one.
func (s *Session) HintOtherRuns(dagName string, states ...client.RunState) {
	if s.JSON {
		return
	}
	runs, _ := s.ListRuns(RunFilter{Dag: dagName}, 50) // only for the hint
	if i := slices.IndexFunc(runs, func(run *client.Run) bool { return slices.Contains(states, run.State) }); i >= 0 {
		run := runs[i]
		s.Stderr.Sayf("%s an earlier run %s %s; to mean that one, add its name: %s", ui.Doubtful("note:"),
			cmp.Or(TextIf(Ended(run.State), "has"), "is"), ui.State(run.State), run.Name)
	}
}

// Target is what the arguments DAG[/TASK] [RUN] name.
type Target struct {
	Run  *client.Run
	Task string // empty for the whole run
}

func (s *Session) FindTarget(args []string) (t Target, err error) {
	dagName, task, slash := strings.Cut(args[0], "/")
	if task == "" && (slash || strings.Contains(s.Cmd.Use, "DAG/TASK")) {
		return t, Usagef("name a task, as in %s/TASK", dagName)
	}
	t.Run, err = s.FindRun(dagName, Arg(args, 1))
	if err != nil || task == "" {
		return t, err
	}
	t.Task, err = s.TaskNameIn(t.Run.Id, task)
	return t, err
}

// TaskNameIn returns what a run calls a task that may have been renamed. A name that the run does not know comes back as it is.
func (s *Session) TaskNameIn(runID, task string) (string, error) {
	found, err := client.GetTaskNameInRun(s.Ctx, s.API, runID, task)
	for _, edge := range found.Runs.Edges {
		if instances := edge.Node.InstancesOf; len(instances) > 0 {
			return instances[0].TaskName, err
		}
	}
	return task, err
}

func RunLabel(run *client.Run) string { return run.Dag.Name + " " + run.Name }

func InstanceLabel(task string, mapIndex int) string {
	return task + TextIf(mapIndex >= 0, fmt.Sprintf("[%d]", mapIndex))
}

// AnyIndex stands for --index when it is not given.
const AnyIndex = -1

func IndexFlag(cmd *cobra.Command) *int {
	index := cmd.Flags().Int("index", AnyIndex, "one item of a mapped task")
	cmd.Flags().Lookup("index").DefValue = "0" // which keeps it out of the help
	return index
}

func (s *Session) ListInstances(t Target, index int, states []client.TaskState) ([]*client.TaskInstance, error) {
	var onlyIndex *int
	if index != AnyIndex {
		onlyIndex = &index
	}
	return Paginate(s, 0, func(size int, after *string) ([]*client.TaskInstance, client.Page, error) {
		found, err := client.ListTaskInstances(s.Ctx, s.API, t.Run.Id, NilIfZero(t.Task), onlyIndex, states, size, after)
		return Nodes(found.TaskInstances.Edges), found.TaskInstances.PageInfo, err
	})
}

// FindInstances returns a target's task instances, of which a task must have at least one.
func (s *Session) FindInstances(t Target, index int) ([]*client.TaskInstance, error) {
	all, err := s.ListInstances(t, index, nil)
	if err == nil && len(all) == 0 {
		err = s.CheckTask(t)
	}
	if err == nil && len(all) == 0 && index != AnyIndex {
		err = NotFoundf("%s has no item %d", RunLabel(t.Run)+TextIf(t.Task != "", ", task "+t.Task+","), index)
	}
	return all, err
}

// CheckTask refuses a target whose run lacks its task.
func (s *Session) CheckTask(t Target) error {
	if t.Task == "" {
		return nil
	}
	found, err := client.ListTaskInstances(s.Ctx, s.API, t.Run.Id, &t.Task, nil, nil, 1, nil)
	if err == nil && len(found.TaskInstances.Edges) == 0 {
		err = NotFoundf("%s has no task %q%s", RunLabel(t.Run), t.Task, suggest(t.Task, s.taskNames(t.Run.Dag.Name)))
	}
	return err
}

func (s *Session) findInstance(t Target, index int) (*client.TaskInstance, error) {
	all, err := s.FindInstances(t, index)
	if err != nil {
		return nil, err
	} else if len(all) > 1 {
		return nil, Usagef("%s has %d items: choose one with --index", t.Task, len(all))
	}
	return all[0], nil
}

// FindID returns the ID of the run or the task instance that the arguments name, and its name.
func (s *Session) FindID(args []string, index int) (id, name string, _ error) {
	t, err := s.FindTarget(args)
	if err != nil {
		return "", "", err
	} else if t.Task == "" {
		return t.Run.Id, fmt.Sprintf("%s (%s)", RunLabel(t.Run), strings.ToLower(string(t.Run.State))), nil
	}
	in, err := s.findInstance(t, index)
	if err != nil {
		return "", "", err
	}
	return in.Id, fmt.Sprintf("%s/%s %s (%s)", t.Run.Dag.Name, InstanceLabel(in.TaskName, in.MapIndex), t.Run.Name, strings.ToLower(string(in.State))), nil
}

const NodeHelp = "NODE is a DAG, DAG/TASK, a dataset's URI, or an outside job's name."

// FindNode tells what a name in the lineage graph stands for. A DAG comes before a dataset or a job of the same name.
func (s *Session) FindNode(name string) (client.LineageRef, error) {
	dagName, task, _ := strings.Cut(name, "/")
	_, noDag := s.FindDag(dagName)
	if client.Code(noDag) != client.CodeNotFound {
		return client.LineageRef{Dag: &dagName, Task: NilIfZero(task)}, noDag
	}
	dataset := client.LineageRef{Dataset: &name}
	switch found, err := client.Identify(s.Ctx, s.API, name); {
	case err != nil && client.Code(err) != client.CodeBadInput: // a name that is no URI is refused as one
		return client.LineageRef{}, err
	case found.Dataset != nil:
		return dataset, nil
	case found.Job != nil:
		return client.LineageRef{Job: &name}, nil
	case strings.Contains(name, "://"): // it may be an alias, or be known only from outside jobs
		near, err := client.GetLineage(s.Ctx, s.API, dataset, client.DirectionBoth, new(1), nil)
		if err == nil && len(near.Lineage.Edges) == 0 {
			err = NotFoundf("nothing reads or writes that dataset: freshet datasets lists those that are known")
		}
		return dataset, err
	}
	return client.LineageRef{}, fmt.Errorf("%w, and no dataset or job of that name", noDag)
}

// Ended reports whether a run is over.
func Ended(state client.RunState) bool { return api.RunState(state).Ended() }
