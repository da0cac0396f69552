package moving

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/internal/airflowdb"
	"github.com/freshet-dev/freshet/internal/api"
)

const (
	// schedulerSilence is how long after its last heartbeat a scheduler that was killed counts as stopped. Airflow's own rule is 30 s.
	schedulerSilence = time.Minute
	// clockMargin allows for a clock here that is ahead of Airflow's.
	clockMargin = time.Hour
)

// TakeoverCommand is freshet takeover.
func TakeoverCommand() *cobra.Command {
	cmd := cli.NewCommand("takeover [URL]", "Unpause the DAGs that were active in Airflow", "takeover ~/airflow/airflow.db --dry-run", "takeover --dag orders,revenue")
	cmd.Long = "Catches up on what Airflow has done since freshet import airflow-db, and unpauses the DAGs that are active there. It refuses while\n" +
		"Airflow could still run them: stop its scheduler, or pause some DAGs there and name them with --dag.\n" + sourceHelp
	o := addOptions(cmd, "only these DAGs: patterns with *, or names, which may be paused in Airflow")
	rerun := cmd.Flags().Bool("rerun-tasks", false, "go on though tasks are queued, running or deferred in Airflow; they run again here, so its workers must be gone")
	return cli.WithServer(cmd, withMove(o, func(m *move) error {
		chosen, notes, err := m.choose()
		if err == nil {
			err = m.checkStopped(chosen, *rerun)
		}
		if err != nil {
			return err
		}
		result := struct {
			report
			Unpaused []string `json:"unpaused"`
		}{Unpaused: []string{}}
		var wanted []airflowdb.Wanted
		for _, d := range chosen {
			wanted = append(wanted, airflowdb.Wanted{Name: d.Name, Since: m.ours[d.Name].ImportedAt.Add(-clockMargin)})
		}
		if result.report, err = m.bring(wanted); err != nil {
			return err
		}
		result.Notes = append(result.Notes, notes...)
		if err = result.failure(); err != nil {
			err = fmt.Errorf("%w, so no DAG was unpaused; --history-only leaves out settings, and --dag the DAGs that it does not name", err)
		}
		for i := 0; i < len(chosen) && err == nil; i++ {
			if !*m.dryRun {
				_, err = client.UnpauseDag(m.Ctx, m.API, chosen[i].Name)
			}
			if err == nil {
				result.Unpaused = append(result.Unpaused, chosen[i].Name)
			}
		}
		return errors.Join(m.Show(result, func() {
			m.print(result.report)
			m.Out.Sayf("%s %s%s.", cli.Tense(*m.dryRun, "Unpaused", "unpause"), ui.Count(len(result.Unpaused), "DAG"),
				cli.TextIf(len(result.Unpaused) > 0, ": "+strings.Join(result.Unpaused, ", ")))
		}), err)
	}))
}

// choose returns the DAGs to unpause, and notes on those that will now run nowhere.
func (m *move) choose() (chosen []airflowdb.Dag, notes []string, _ error) {
	var unimported []string
	for _, d := range m.theirs {
		ours, obstacle := m.ours[d.Name], m.obstacle(d.Name)
		switch {
		case !d.Active && !slices.Contains(*m.dags, d.Name):
		case obstacle != "":
			notes = append(notes, fmt.Sprintf("DAG %s was not taken over, as it is %s", d.Name, obstacle))
		case !ours.Active:
			notes = append(notes, fmt.Sprintf("DAG %s was not taken over, as its file is gone here", d.Name))
		case !ours.Paused:
		case ours.ImportedAt == nil:
			unimported = append(unimported, d.Name)
		default:
			chosen = append(chosen, d)
		}
	}
	if len(unimported) > 0 {
		return nil, nil, api.Errorf(api.Conflict, "the history of %s has not been imported: run freshet import airflow-db first", strings.Join(unimported, ", "))
	}
	return chosen, notes, nil
}

// checkStopped refuses DAGs that Airflow may still be running.
func (m *move) checkStopped(chosen []airflowdb.Dag, rerun bool) error {
	seenAt, err := m.db.SchedulerSeenAt(m.Ctx)
	if err != nil {
		return err
	}
	var busy, deferred []string
	for _, d := range chosen {
		if d.Active && time.Since(seenAt) < schedulerSilence {
			return api.Errorf(api.Conflict, "Airflow's scheduler was running at %s, and %s is not paused there, so both would run it: "+
				"stop the scheduler, and wait a minute if it was killed", seenAt.Format(time.RFC3339), d.Name)
		}
		if d.Running > 0 && !rerun {
			busy = append(busy, fmt.Sprintf("%d of %s", d.Running, d.Name))
		}
		if d.Deferred > 0 && !rerun {
			deferred = append(deferred, fmt.Sprintf("%d of %s", d.Deferred, d.Name))
		}
	}
	if len(busy) > 0 {
		return api.Errorf(api.Conflict, "tasks are still queued or running in Airflow (%s): wait for them to end or, if its workers are gone, give --rerun-tasks", strings.Join(busy, ", "))
	}
	if len(deferred) > 0 {
		return api.Errorf(api.Conflict, "tasks are deferred in Airflow (%s), and would start their work again here: "+
			"let Airflow's scheduler finish them or, if that does no harm, give --rerun-tasks", strings.Join(deferred, ", "))
	}
	return nil
}
