package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/moving"
	"github.com/freshet-dev/freshet/internal/airflowimport"
)

func importCommand() *cobra.Command {
	const example = "import airflow ~/airflow/dags --python ~/venv/bin/python --out dags"
	cmd := cli.NewCommand("airflow DIR", "Write a document for each DAG in a folder of Airflow files", example)
	cmd.Long = "Loads each DAG file with your own Python and writes NAME.yaml for each DAG, paused. The report names whatever\n" +
		"could not be carried over. Exits 1 if a file did not load or a DAG was refused; the others are still written."
	var options airflowimport.Options
	flags := cmd.Flags()
	flags.StringVar(&options.Python, "python", "python3", "the interpreter that has Airflow and your providers")
	flags.StringVar(&options.Out, "out", "", "the folder to write the documents to")
	cutover := flags.String("cutover", "", "the time from which runs are Freshet's (default: that of the DAG's last import, or else now)")
	flags.BoolVar(&options.TrackOnly, "track-only", false, "follow the DAGs through OpenLineage, and never run them here")
	_ = cmd.MarkFlagRequired("out") // it fails only for an unknown flag
	return cli.Parent(cli.NewCommand("import", "Bring DAGs or their history from Airflow", example), moving.ImportCommand(), cli.WithoutServer(cmd, func(s *cli.Session, args []string) (err error) {
		options.Dir, options.Now = args[0], time.Now().UTC()
		if *cutover != "" && options.TrackOnly {
			return cli.Usagef("--cutover has no meaning with --track-only, whose DAGs never run here: leave one out")
		} else if *cutover != "" {
			if options.Cutover, err = time.Parse(time.RFC3339, *cutover); err != nil {
				return cli.Usagef("--cutover must be a time with its offset, such as 2027-03-01T12:00:00Z, not %q", *cutover)
			}
		}
		done := s.Stderr.Busy("loading the DAG files")
		report, err := airflowimport.Import(s.Ctx, options)
		done()
		if err != nil {
			return err
		} else if len(report.Failures) > 0 {
			err = errors.New("some files or DAGs were not imported: the report says why")
		}
		return errors.Join(s.Show(report, func() { report.Print(cmd.OutOrStdout()) }), err)
	}))
}
