// Package moving has the commands that move over from a running Airflow: import airflow-db, and takeover.
//
// Only takeover unpauses a DAG, and only once Airflow can no longer run it and its history here is whole.
package moving

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/internal/airflowdb"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// urlVariable holds the database's URL in Airflow's own environment.
const urlVariable = "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"

const sourceHelp = "URL is Airflow's sql_alchemy_conn, or the path of a SQLite file. Left out, it is taken from " + urlVariable + ",\n" +
	"which keeps its password off the command line. Secrets are decrypted with " + airflowdb.KeyVariable + "."

// options are the flags that both commands have.
type options struct {
	dryRun, historyOnly *bool
	dags                *[]string
}

func addOptions(cmd *cobra.Command, dagHelp string) options {
	return options{dryRun: cli.DryRunFlag(cmd), dags: cmd.Flags().StringSlice("dag", nil, dagHelp),
		historyOnly: cmd.Flags().Bool("history-only", false, "leave out pools, variables and connections")}
}

// move is the two sides of a move.
type move struct {
	*cli.Session
	options
	db       *airflowdb.DB
	keys     airflowdb.Keys
	openedAt time.Time
	theirs   []airflowdb.Dag // those that --dag chooses
	ours     map[string]*client.ImportTarget
}

// withMove opens Airflow's database, and lists the DAGs of both sides.
func withMove(o options, work func(*move) error) func(*cli.Session, []string) error {
	return func(s *cli.Session, args []string) (err error) {
		m := &move{Session: s, options: o, openedAt: time.Now(), ours: map[string]*client.ImportTarget{}}
		address := cmp.Or(cli.Arg(args, 0), os.Getenv(urlVariable))
		if address == "" {
			return cli.Usagef("URL is missing: give Airflow's sql_alchemy_conn, or set %s", urlVariable)
		}
		if m.keys, err = airflowdb.ParseKeys(os.Getenv(airflowdb.KeyVariable)); err != nil {
			return cli.Usagef("%w", err)
		}
		if _, err := client.ImportAirflow(s.Ctx, s.API, "{}", true); err != nil { // a caller who may not is told so first
			return err
		}
		if m.db, err = airflowdb.Open(s.Ctx, address); err != nil {
			return err
		}
		defer m.db.Close()
		if err := m.listDags(); err != nil {
			return err
		}
		return work(m)
	}
}

func (m *move) listDags() (err error) {
	if m.theirs, err = m.db.Dags(m.Ctx); err != nil {
		return err
	}
	for _, pattern := range *m.dags {
		if !slices.ContainsFunc(m.theirs, func(d airflowdb.Dag) bool { return authz.Matches(pattern, d.Name) }) {
			return cli.NotFoundf("Airflow has no DAG %q", pattern)
		}
	}
	m.theirs = slices.DeleteFunc(m.theirs, func(d airflowdb.Dag) bool { return len(*m.dags) > 0 && !authz.MatchesAny(*m.dags, d.Name) })
	ours, err := cli.Paginate(m.Session, 0, func(_ int, after *string) ([]*client.ImportTarget, client.Page, error) {
		found, err := client.ListImportTargets(m.Ctx, m.API, after)
		return cli.Nodes(found.Dags.Edges), found.Dags.PageInfo, err
	})
	for _, d := range ours {
		m.ours[d.Name] = d
	}
	return err
}

// obstacle says why a DAG cannot take history here. It is empty if it can.
func (m *move) obstacle(name string) string {
	switch d := m.ours[name]; {
	case d == nil:
		return "not registered here"
	case d.CurrentVersion.TrackOnly:
		return "track_only here"
	}
	return ""
}

// ImportCommand is freshet import airflow-db.
func ImportCommand() *cobra.Command {
	cmd := cli.NewCommand("airflow-db [URL]", "Bring the history and settings in Airflow's database",
		"import airflow-db postgresql://airflow@db.example.com/airflow --dry-run", "import airflow-db ~/airflow/airflow.db --since 90d")
	cmd.Long = "Brings runs, task states, XComs, dataset events, pools, variables and connections from the database of Airflow 2 or 3, for the\n" +
		"DAGs that are registered here. It only reads there, and unpauses nothing here: freshet takeover does that. Repeat it to catch up.\n" + sourceHelp
	o := addOptions(cmd, "only these DAGs: names, or patterns with *")
	sinceText := cmd.Flags().String("since", "", "leave out the runs that ended before a date, or longer ago than a duration such as 90d")
	return cli.WithServer(cmd, withMove(o, func(m *move) error {
		since, err := readSince(*sinceText, m.openedAt)
		if err != nil {
			return err
		}
		var wanted []airflowdb.Wanted
		noted := map[string][]string{}
		for _, d := range m.theirs {
			if obstacle := m.obstacle(d.Name); obstacle != "" {
				noted["left out, as "+obstacle] = append(noted["left out, as "+obstacle], d.Name)
				continue
			}
			wanted = append(wanted, airflowdb.Wanted{Name: d.Name, Since: since})
			if d.Active && !m.ours[d.Name].Paused {
				const both = "paused neither here nor in Airflow, so both may run them"
				noted[both] = append(noted[both], d.Name)
			}
		}
		report, err := m.bring(wanted)
		if err != nil {
			return err
		}
		for _, what := range slices.Sorted(maps.Keys(noted)) {
			report.Notes = append(report.Notes, fmt.Sprintf("DAGs %s: %s", what, strings.Join(noted[what], ", ")))
		}
		return errors.Join(m.Show(report, func() {
			m.print(report)
			if !*m.dryRun {
				m.Out.Sayf("No DAG was unpaused. To switch, stop Airflow's scheduler and run freshet takeover.")
			}
		}), report.failure())
	}))
}

func readSince(text string, now time.Time) (time.Time, error) {
	if ago, err := timetable.ParseDuration(text); err == nil && ago > 0 && strings.ContainsFunc(text, unicode.IsLetter) {
		return now.Add(-ago), nil
	}
	date, err := cli.ReadDate("--since", text, time.UTC)
	return cli.OrZero(date), err
}

// report is what a command brought.
type report struct {
	api.ImportReport
	Dags int `json:"dags"`
}

func (r report) failure() error {
	if len(r.Failures) == 0 {
		return nil
	}
	return fmt.Errorf("the import has %s: the report says what to fix", ui.Count(len(r.Failures), "failure"))
}

func (m *move) print(r report) {
	m.Out.Sayf("%s %s of %s from Airflow %d, with %s and %s.%s", cli.Tense(*m.dryRun, "Imported", "import"), ui.Count(r.Runs, "run"), ui.Count(r.Dags, "DAG"), m.db.Major,
		ui.Count(r.Instances, "task instance"), ui.Count(r.XComs, "XCom"), cli.TextIf(r.Unchanged > 0, fmt.Sprintf(" Already here: %s.", ui.Count(r.Unchanged, "run"))))
	m.Out.Sayf("%s %s, %s, %s and %s.", cli.Tense(*m.dryRun, "Imported", "import"), ui.Count(r.Events, "dataset event"), ui.Count(r.Pools, "pool"),
		ui.Count(r.Variables, "variable"), ui.Count(r.Connections, "connection"))
	if r.Unfinished > 0 || r.Pending > 0 {
		m.Out.Sayf("To go on with here: %s, and %s.", ui.Count(r.Unfinished, "unfinished run"), ui.Count(r.Pending, "pending dataset event"))
	}
	for _, note := range r.Notes {
		m.Out.Sayf("%s %s", ui.Doubtful("note:"), note)
	}
	for _, failure := range r.Failures {
		m.Out.Sayf("%s %s", ui.Doubtful("failed:"), failure)
	}
}
