package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/internal/api"
)

// logBatch is how many logs are read at once: so many of the largest fit in one request, whatever bytes they hold.
const logBatch = 15

// tryLog is the log of one try.
type tryLog struct {
	try  int
	text string
}

// readLogs returns the logs of a try, or for 0 the latest, by task instance.
func readLogs(s *cli.Session, instances []*client.TaskInstance, try int) (map[string]tryLog, error) {
	if len(instances) == 0 {
		return nil, nil
	}
	var ids []string
	for _, in := range instances {
		ids = append(ids, in.Id)
	}
	answer, err := client.ListLogs(s.Ctx, s.API, ids, cli.NilIfZero(try), len(ids))
	logs := map[string]tryLog{}
	for _, in := range cli.Nodes(answer.TaskInstances.Edges) {
		logs[in.Id] = tryLog{cmp.Or(try, in.TryNumber), in.Log}
	}
	return logs, err
}

// tail returns the last lines of a text, or all of it for 0.
func tail(text string, count int) string {
	if count == 0 {
		return text
	}
	lines := slices.Collect(strings.Lines(text))
	return strings.Join(lines[max(len(lines)-count, 0):], "")
}

// logPrinter prints logs, each under a heading if there may be several.
type logPrinter struct {
	*cli.Session
	headings bool
	last     string // the last heading
	open     bool   // the last line has not ended
}

func (p *logPrinter) print(in *client.TaskInstance, try int, text string) error {
	if text == "" {
		return nil
	}
	return p.Show(map[string]any{"taskName": in.TaskName, "mapIndex": in.MapIndex, "try": try, "text": text}, func() {
		heading := fmt.Sprintf("==> %s, try %d", cli.InstanceLabel(in.TaskName, in.MapIndex), try)
		if heading != p.last && (p.headings || p.last != "") {
			p.Out.Data(cli.TextIf(p.open, "\n"))
			p.Out.Sayf("%s", ui.Bold(heading))
		}
		p.Out.Data(text)
		p.last, p.open = heading, !strings.HasSuffix(text, "\n")
	})
}

func logsCommand() *cobra.Command {
	cmd := cli.NewCommand("logs DAG[/TASK] [RUN]", "Print the log of a task, or of all of a run's", "logs hello/greet", "logs hello --follow", "logs hello/count 2024-07-01 --try 1")
	cmd.Long = "Prints the log of a task's latest try, or with no task those of the whole run, one after another.\n" + cli.RunHelp
	flags := cmd.Flags()
	follow := flags.BoolP("follow", "f", false, "go on as it is written, through retries, until the task ends")
	try, index := flags.Uint("try", 0, "this try, and not the latest"), cli.IndexFlag(cmd)
	callbacks := flags.Bool("callbacks", false, "print the logs of callbacks instead")
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		t, err := s.FindTarget(args)
		if err != nil {
			return err
		} else if *callbacks {
			found, err := listCallbacks(s, t.Run)
			if err != nil {
				return err
			}
			found = slices.DeleteFunc(found, func(c callback) bool { return t.Task != "" && c.TaskName != t.Task })
			return s.Show(found, func() { showCallbacks(s.Out, found, true) })
		}
		instances, err := s.FindInstances(t, *index)
		if err != nil {
			return err
		}
		p := &logPrinter{Session: s, headings: t.Task == "" || len(instances) > 1}
		if *follow {
			return p.follow(t, *index, int(*try), instances)
		}
		tried := slices.DeleteFunc(slices.Clone(instances), func(in *client.TaskInstance) bool { return in.TryNumber < max(int(*try), 1) })
		if len(tried) == 0 && *try > 0 {
			return cli.NotFoundf("%s has had no try %d in %s", args[0], *try, t.Run.Name)
		} else if len(tried) == 0 {
			s.Stderr.Sayf("%s has not run in %s.", args[0], t.Run.Name)
		}
		for batch := range slices.Chunk(tried, logBatch) {
			if err := p.printWhole(batch, int(*try), map[string]int{}); err != nil {
				return err
			}
		}
		return nil
	})
}

// printWhole prints the logs of a try, or for 0 the latest, as they are now. It records which try that was.
func (p *logPrinter) printWhole(instances []*client.TaskInstance, try int, printed map[string]int) error {
	logs, err := readLogs(p.Session, instances, try)
	for i := 0; i < len(instances) && err == nil; i++ {
		log := logs[instances[i].Id]
		printed[instances[i].Id], err = log.try, p.print(instances[i], log.try, log.text)
	}
	return err
}

// follow prints one log after another. It looks again when it has seen all, for the retries and items that have come meanwhile.
func (p *logPrinter) follow(t cli.Target, index, onlyTry int, instances []*client.TaskInstance) (err error) {
	printed := map[string]int{} // the last try of each instance
	isNewAndOver := func(in *client.TaskInstance) bool {
		_, seen := printed[in.Id]
		return !seen && api.TaskState(in.State).Ended()
	}
	for more := true; more && err == nil; {
		more = false
		for i, in := range instances {
			whole := i // those from here on that have ended need no subscription each
			for whole < min(i+logBatch, len(instances)) && isNewAndOver(instances[whole]) {
				whole++
			}
			if err := p.printWhole(instances[i:whole], onlyTry, printed); err != nil {
				return err
			}
			more = more || whole > i
			try, seen := printed[in.Id]
			switch {
			case seen && (onlyTry > 0 || api.TaskState(in.State).Ended() && in.TryNumber <= try):
				continue
			case seen:
				try = min(try, in.TryNumber) + 1
			case onlyTry > 0:
				try = onlyTry
			case in.State == client.TaskStateNone:
				try = in.TryNumber + 1
			default:
				try = max(in.TryNumber, 1)
			}
			for text, err := range p.API.Log(p.Ctx, in.Id, try) {
				if err == nil {
					err = p.print(in, try, text)
				}
				if err != nil {
					return err
				}
			}
			printed[in.Id], more = try, true
		}
		if more {
			instances, err = p.FindInstances(t, index)
		}
	}
	return err
}

type callback = client.ListCallbacksRunsDagRunConnectionEdgesDagRunEdgeNodeDagRunCallbacksCallback

func listCallbacks(s *cli.Session, run *client.Run) ([]callback, error) {
	answer, err := client.ListCallbacks(s.Ctx, s.API, run.Id)
	found, err := cli.Only("run", answer.Runs.Edges, err)
	return cli.OrZero(found).Callbacks, err
}

func showCallbacks(screen *ui.Screen, callbacks []callback, logs bool) {
	for _, c := range callbacks {
		screen.Sayf("callback %s%s: %s%s", c.Occasion, cli.TextIf(c.TaskName != "", " of "+cli.InstanceLabel(c.TaskName, c.MapIndex)), ui.State(c.State), cli.TextIf(c.Error != "", ": "+c.Error))
		screen.Indent("  │ ", cli.TextIf(logs, c.Log))
	}
}
