package main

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
	"github.com/freshet-dev/freshet/internal/dag/dates"
)

const runHelp = "RUN is a run's name or its logical date, in the DAG's time zone; without it, the latest run is meant."

// arg returns an argument that may have been left out.
func arg(args []string, i int) string {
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
	return when(best != "", fmt.Sprintf(" (did you mean %s?)", best))
}

func (s *session) findDag(name string) (*client.Dag, error) {
	found, err := client.GetDag(s.ctx, s.api, name)
	if err != nil || found.Dag != nil {
		return found.Dag, err
	}
	if filepath.Ext(name) != "" && exists(name) {
		return nil, missingf("%s is a file: give the name of a DAG on the server, or run the file with freshet test", name)
	}
	known, _ := client.ListDagNames(s.ctx, s.api, "") // only for the hint
	return nil, missingf("there is no DAG %q%s", name, suggest(name, known.DagNames))
}

// taskNames is for hints and completion, which do without it if it fails.
func (s *session) taskNames(dagName string) (names []string) {
	if found, _ := client.ListTaskNames(s.ctx, s.api, dagName); found.Dag != nil {
		for _, task := range nodes(found.Dag.CurrentVersion.Tasks.Edges) {
			names = append(names, task.Name)
		}
	}
	return names
}

// runFilter picks runs. Each part may be left out.
type runFilter struct {
	dag      string
	states   []client.RunState
	from, to *time.Time
}

// listRuns lists one DAG's runs from the latest logical date, and those of all DAGs from the last that was made.
func (s *session) listRuns(f runFilter, limit uint) ([]*client.Run, error) {
	var order *client.DagRunOrder
	if f.dag != "" {
		order = &client.DagRunOrder{Field: client.DagRunOrderFieldLogicalDate, Direction: client.OrderDirectionAsc}
	}
	return pages(s, limit, func(size int, before *string) ([]*client.Run, client.Page, error) {
		found, err := client.ListRuns(s.ctx, s.api, optional(f.dag), f.states, f.from, f.to, order, size, before)
		slices.Reverse(found.Runs.Edges)
		return nodes(found.Runs.Edges), client.Page{HasNextPage: found.Runs.PageInfo.HasPreviousPage, EndCursor: found.Runs.PageInfo.StartCursor}, err
	})
}

// findRun returns a DAG's run by its name or its date, or for "" the latest.
func (s *session) findRun(dagName, which string) (*client.Run, error) {
	d, err := s.findDag(dagName)
	switch {
	case err != nil:
		return nil, err
	case which == "" && len(d.RecentRuns) == 0:
		return nil, missingf("%s has no run yet", dagName)
	case which == "":
		return &d.RecentRuns[0], nil
	}
	from, notDate := dates.Parse(which, zoneOf(d.Timezone))
	if notDate != nil {
		named, err := client.GetRunByName(s.ctx, s.api, dagName, which)
		if run := orZero(named.Dag).Run; err != nil || run != nil {
			return run, err
		} else if slices.Contains(s.taskNames(dagName), which) {
			return nil, misusef("%s is a task, not a run: write %s/%[1]s", which, dagName)
		}
		return nil, missingf("%s has no run of that name, and %w; freshet runs %[1]s lists its runs", dagName, notDate)
	}
	to, _ := readLastDate("", which, zoneOf(d.Timezone))
	switch runs, err := s.listRuns(runFilter{dag: dagName, from: &from, to: to}, 2); {
	case err != nil:
		return nil, err
	case len(runs) == 0:
		return nil, missingf("%s has no run for %s: freshet runs %[1]s lists its runs", dagName, which)
	case len(runs) > 1:
		return nil, misusef("%s has several runs for %s: give a run's name or its time, as in %s", dagName, which, runs[0].Name)
	default:
		return runs[0], nil
	}
}

// remarkOtherRuns points to a recent run in some states, for a user who named no run and may have meant that one.
func (s *session) remarkOtherRuns(dagName string, states ...client.RunState) {
	if s.asJSON {
		return
	}
	runs, _ := s.listRuns(runFilter{dag: dagName}, 50) // only for the hint
	if i := slices.IndexFunc(runs, func(run *client.Run) bool { return slices.Contains(states, run.State) }); i >= 0 {
		run := runs[i]
		s.aside.Sayf("%s an earlier run %s %s; to mean that one, add its name: %s", ui.Doubtful("note:"),
			cmp.Or(when(ended(run.State), "has"), "is"), ui.State(run.State), run.Name)
	}
}

// target is what the arguments DAG[/TASK] [RUN] name.
type target struct {
	run  *client.Run
	task string // empty for the whole run
}

func (s *session) findTarget(args []string) (t target, err error) {
	dagName, task, slash := strings.Cut(args[0], "/")
	if task == "" && (slash || strings.Contains(s.cmd.Use, "DAG/TASK")) {
		return t, misusef("name a task, as in %s/TASK", dagName)
	}
	t.task = task
	t.run, err = s.findRun(dagName, arg(args, 1))
	return t, err
}

func nameRun(run *client.Run) string { return run.Dag.Name + " " + run.Name }

func nameInstance(task string, mapIndex int) string {
	return task + when(mapIndex >= 0, fmt.Sprintf("[%d]", mapIndex))
}

// anyIndex stands for --index when it is not given.
const anyIndex = -1

func indexFlag(cmd *cobra.Command) *int {
	index := cmd.Flags().Int("index", anyIndex, "one item of a mapped task")
	cmd.Flags().Lookup("index").DefValue = "0" // which keeps it out of the help
	return index
}

func (s *session) listInstances(t target, index int, states []client.TaskState) ([]*client.TaskInstance, error) {
	var onlyIndex *int
	if index != anyIndex {
		onlyIndex = &index
	}
	return pages(s, 0, func(size int, after *string) ([]*client.TaskInstance, client.Page, error) {
		found, err := client.ListTaskInstances(s.ctx, s.api, t.run.Id, optional(t.task), onlyIndex, states, size, after)
		return nodes(found.TaskInstances.Edges), found.TaskInstances.PageInfo, err
	})
}

// findInstances returns a target's task instances, of which a task must have at least one.
func (s *session) findInstances(t target, index int) ([]*client.TaskInstance, error) {
	all, err := s.listInstances(t, index, nil)
	if err == nil && len(all) == 0 {
		err = s.checkTask(t)
	}
	if err == nil && len(all) == 0 && index != anyIndex {
		err = missingf("%s has no item %d", nameRun(t.run)+when(t.task != "", ", task "+t.task+","), index)
	}
	return all, err
}

// checkTask refuses a target whose run lacks its task.
func (s *session) checkTask(t target) error {
	if t.task == "" {
		return nil
	}
	found, err := client.ListTaskInstances(s.ctx, s.api, t.run.Id, &t.task, nil, nil, 1, nil)
	if err == nil && len(found.TaskInstances.Edges) == 0 {
		err = missingf("%s has no task %q%s", nameRun(t.run), t.task, suggest(t.task, s.taskNames(t.run.Dag.Name)))
	}
	return err
}

func (s *session) findInstance(t target, index int) (*client.TaskInstance, error) {
	all, err := s.findInstances(t, index)
	if err != nil {
		return nil, err
	} else if len(all) > 1 {
		return nil, misusef("%s has %d items: choose one with --index", t.task, len(all))
	}
	return all[0], nil
}

// findID returns the ID of the run or the task instance that the arguments name, and its name.
func (s *session) findID(args []string, index int) (id, name string, _ error) {
	t, err := s.findTarget(args)
	if err != nil {
		return "", "", err
	} else if t.task == "" {
		return t.run.Id, fmt.Sprintf("%s (%s)", nameRun(t.run), strings.ToLower(string(t.run.State))), nil
	}
	in, err := s.findInstance(t, index)
	if err != nil {
		return "", "", err
	}
	return in.Id, fmt.Sprintf("%s/%s %s (%s)", t.run.Dag.Name, nameInstance(in.TaskName, in.MapIndex), t.run.Name, strings.ToLower(string(in.State))), nil
}

const nodeHelp = "NODE is a DAG, DAG/TASK, a dataset's URI, or an outside job's name."

// findNode tells what a name in the lineage graph stands for. A DAG comes before a dataset or a job of the same name.
func (s *session) findNode(name string) (client.LineageRef, error) {
	dagName, task, _ := strings.Cut(name, "/")
	_, noDag := s.findDag(dagName)
	if client.Code(noDag) != client.CodeNotFound {
		return client.LineageRef{Dag: &dagName, Task: optional(task)}, noDag
	}
	dataset := client.LineageRef{Dataset: &name}
	switch found, err := client.Identify(s.ctx, s.api, name); {
	case err != nil && client.Code(err) != client.CodeBadInput: // a name that is no URI is refused as one
		return client.LineageRef{}, err
	case found.Dataset != nil:
		return dataset, nil
	case found.Job != nil:
		return client.LineageRef{Job: &name}, nil
	case strings.Contains(name, "://"): // it may be an alias, or be known only from outside jobs
		near, err := client.GetLineage(s.ctx, s.api, dataset, client.DirectionBoth, new(1), nil)
		if err == nil && len(near.Lineage.Edges) == 0 {
			err = missingf("nothing reads or writes that dataset: freshet datasets lists those that are known")
		}
		return dataset, err
	}
	return client.LineageRef{}, fmt.Errorf("%w, and no dataset or job of that name", noDag)
}
