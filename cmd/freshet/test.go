package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/alone"
	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/runner"
)

func testCommand() *cobra.Command {
	cmd := cli.NewCommand("test FILE [DAG]", "Run a DAG or one task once, with no server", "test dags/hello.yaml", `test dags hello --date 2024-07-01 --conf '{"who": "you"}'`,
		"test dags/hello.yaml --task count --xcom greet=hi", "test dags/hello.yaml --task count --from-run latest")
	cmd.Long = "Runs one DAG once, on this machine and in a scratch store, and exits with its result. Its tasks and callbacks really run.\n" +
		"Its schedule does not fire, retries do not wait, and whatever ties it to other DAGs is taken as done, with a note.\n" +
		"With --task it makes one try of that task alone, in which Python's breakpoint() works at a terminal.\n" +
		"Connections and variables come from FRESHET_CONN_<NAME> and FRESHET_VAR_<NAME>."
	flags, logs := addRunFlags(cmd), cmd.Flags().Bool("logs", true, "print the logs as they are written")
	options, index := scanFlags(cmd), cli.IndexFlag(cmd)
	var one alone.Request
	cmd.Flags().StringVar(&one.Task, "task", "", "run only this task")
	one.AddFlags(cmd)
	cli.AddServerFlags(cmd)
	return cli.WithoutServer(cmd, func(s *cli.Session, args []string) error {
		if one.Task == "" && (one.HasXComs() || *index >= 0) {
			return cli.Usagef("--xcom, --from-run and --index go with --task")
		}
		found, err := readDag(s, args, *options)
		if err != nil {
			return err
		}
		if one.Task != "" {
			one.Graph, one.File, one.Index, one.Date, one.Conf = found.Graph, found.file, *index, flags.date, flags.conf
			return one.Run(s, *logs)
		}
		source, notes, err := isolate(found.Canonical)
		if err != nil {
			return err
		}
		for _, note := range notes {
			s.Stderr.Sayf("%s %s", ui.Doubtful("note:"), note)
		}
		config := server.Config{Listen: "127.0.0.1:0", Slots: runner.DefaultSlots, Drain: -1, NoSchedules: true}
		if config.Logger, err = (&cli.Logging{Level: "error"}).Logger(); err != nil {
			return err
		}
		if config.Data, err = os.MkdirTemp("", "freshet-test-"); err != nil {
			return err
		}
		defer os.RemoveAll(config.Data)
		scratch, err := server.Start(s.Ctx, config)
		if err != nil {
			return err
		}
		defer scratch.Stop()
		s.API = client.New(scratch.URL, scratch.AdminToken)
		if _, err := client.ApplyDags(s.Ctx, s.API, []client.DagSourceInput{{Source: source, File: cli.NilIfZero(found.file)}}, false); err != nil {
			return err
		}
		return trigger(s, found.Graph.Name, flags, &watcher{logs: *logs, alone: true})
	})
}

// fields is a mapping in a DAG document. Its values keep their text, and so their order.
type fields map[string]json.RawMessage

// isolate rewrites a canonical document so that nothing but a trigger starts it, and it waits for nothing outside its run.
// The notes say what that leaves out.
func isolate(canonical []byte) (source string, notes []string, _ error) {
	var doc fields
	if err := json.Unmarshal(canonical, &doc); err != nil {
		return "", nil, err
	}
	for _, key := range []string{"paused", "track_only", "on_datasets", "match", "freshness"} {
		delete(doc, key)
	}
	if err := doc.isolate("the DAG", &notes); err != nil {
		return "", nil, err
	}
	text, err := jsontext.Marshal(doc)
	return string(text), slices.Compact(notes), err
}

func (f fields) isolate(subject string, notes *[]string) (err error) {
	type link struct{ Dag, Task, Dataset string }
	var outside struct {
		Needs      []link
		WaitFor    *link `json:"wait_for"`
		TriggerDag *link `json:"trigger_dag"`
		External   bool
		Airflow    dag.Airflow
		Defaults   fields `json:"default_args"`
		Tasks      []fields
	}
	text, _ := jsontext.Marshal(f) // it was JSON
	if err := json.Unmarshal(text, &outside); err != nil {
		return fmt.Errorf("read %s: %w", subject, err)
	}
	note := func(format string, args ...any) { *notes = append(*notes, subject+" "+fmt.Sprintf(format, args...)) }
	for _, need := range outside.Needs {
		note("needs %s, which is taken as met", need.Dataset+need.Dag+cli.TextIf(need.Task != "", "/"+need.Task))
	}
	if linked := outside.Airflow; linked.WaitsFor != "" {
		outside.WaitFor = &link{Dag: linked.WaitsFor}
	} else if linked.Triggers != "" {
		outside.TriggerDag = &link{Dag: linked.Triggers}
	}
	if outside.WaitFor != nil || outside.TriggerDag != nil {
		delete(f, "airflow")
	}
	switch {
	case outside.WaitFor != nil:
		note("waits for %s; here it succeeds at once", outside.WaitFor.Dag)
	case outside.TriggerDag != nil:
		note("triggers %s; here it succeeds and starts nothing", outside.TriggerDag.Dag)
	case outside.External:
		note("is reported by another tool; here it succeeds at once")
	}
	for _, key := range []string{"needs", "wait_for", "trigger_dag", "external", "depends_on_past", "wait_for_downstream",
		"pool", "pool_slots", "retry_delay", "retry_exponential_backoff", "max_retry_delay"} {
		delete(f, key)
	}
	if f["retries"] != nil {
		f["retry_delay"] = json.RawMessage(`"0s"`)
	}
	if outside.Defaults != nil {
		if err := outside.Defaults.isolate("each task of "+subject, notes); err != nil {
			return err
		}
		f["default_args"], _ = jsontext.Marshal(outside.Defaults)
	}
	for _, task := range outside.Tasks {
		if err := task.isolate(plain(task["name"]), notes); err != nil {
			return err
		}
	}
	if outside.Tasks != nil {
		f["tasks"], err = jsontext.Marshal(outside.Tasks)
	}
	return err
}
