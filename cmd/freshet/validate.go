package main

import (
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

func validateCommand() *cobra.Command {
	cmd := cli.NewCommand("validate PATH...", "Check DAG files, with no server", "validate dags", "validate --strict hello.yaml reports/")
	cmd.Long = "Checks DAG files and folders (- is standard input), each alone and all together: deadlocks, endless loops, and waits\n" +
		"that can never end. Exits 1 if any is refused. To check against a server's DAGs too, use apply --dry-run."
	options := scanFlags(cmd)
	cmd.Flags().BoolVar(&options.strict, "strict", false, "count warnings as errors, and find what would fail in a run: missing files, unknown params and tasks, broken bash")
	return cli.WithoutServer(cmd, func(s *cli.Session, args []string) error {
		d, err := readDocuments(s, args, *options)
		if err != nil {
			return err
		}
		done := s.Stderr.Busy("checking the DAGs together")
		d.check()
		done()
		for i := range d.problems {
			d.problems[i].Warning = d.problems[i].Warning && !options.strict
		}
		dags := []map[string]any{}
		for _, found := range d.dags {
			dags = append(dags, map[string]any{"name": found.Graph.Name, "file": shortPath(found.file), "line": found.Line})
		}
		refusal := d.judge(s)
		return errors.Join(refusal, s.Show(map[string]any{"dags": dags, "datasets": append([]string{}, slices.Sorted(maps.Keys(d.datasets))...), "problems": append([]problem{}, d.problems...)}, func() {
			if refusal == nil {
				s.Out.Sayf("Checked %s in %s: no errors.", d.counted(len(d.dags), len(d.datasets)), ui.Count(d.files, "file"))
			}
		}))
	})
}

func applyCommand() *cobra.Command {
	cmd := cli.NewCommand("apply PATH...", "Register the DAGs of files and folders: all, or none", "apply dags", "apply --dry-run hello.yaml")
	cmd.Long = "Registers the DAGs of files and folders (- is standard input) in one transaction. A DAG gets a new version only if its\n" +
		"meaning has changed. Its $DAG_DIR becomes its file's folder, so runners need its scripts at the same path."
	options, dryRun, diff := scanFlags(cmd), cli.DryRunFlag(cmd), diffFlag(cmd)
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		if err := diff.check(*dryRun); err != nil {
			return err
		}
		d, err := readDocuments(s, args, *options)
		if err == nil {
			err = d.refuse(s)
		}
		if err != nil {
			return err
		}
		done := s.Stderr.Busy("registering")
		answer, err := client.ApplyDags(s.Ctx, s.API, d.sources, *dryRun)
		done()
		if refusal, ok := errors.AsType[*client.Error](err); ok && len(refusal.Problems) > 0 {
			for _, p := range refusal.Problems {
				d.blame(p.Dag, p.Message, false)
			}
			return d.refuse(s)
		} else if err != nil {
			return err
		}
		applied := answer.ApplyDagFiles
		if *diff != "" {
			return diff.show(s, d.sources, applied)
		}
		return s.Show(applied, func() {
			changed := slices.DeleteFunc(applied.Dags, func(one client.RegistrationDagsRegisteredDag) bool { return one.Effect == client.EffectUnchanged })
			ui.Table(s.Out, "DAG,VERSION,EFFECT", changed, func(one client.RegistrationDagsRegisteredDag) ui.Row {
				return ui.Row{one.Name, one.Version, ui.State(one.Effect)}
			})
			described := slices.DeleteFunc(applied.Datasets, func(one client.RegistrationDatasetsDescribedDataset) bool {
				return one.Effect == client.EffectUnchanged
			})
			ui.Table(s.Out, "DATASET,EFFECT", described, func(one client.RegistrationDatasetsDescribedDataset) ui.Row {
				return ui.Row{one.Uri, ui.State(one.Effect)}
			})
			s.Warn(applied.Warnings)
			s.Out.Sayf("%s %s; %d unchanged.", cli.Tense(*dryRun, "Registered", "register"), d.counted(len(changed), len(described)),
				len(d.dags)+len(d.datasets)-len(changed)-len(described))
		})
	})
}
