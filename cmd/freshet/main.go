// Command freshet runs data pipelines, and answers questions about them.
//
// This package holds the commands about DAGs and runs. Package serving holds those that start a server or a runner, package
// admin those about settings and access, and package cli what all commands share. A new command gets a line in sections.
package main

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/admin"
	"github.com/freshet-dev/freshet/cmd/freshet/approvals"
	"github.com/freshet-dev/freshet/cmd/freshet/checking"
	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/datasets"
	"github.com/freshet-dev/freshet/cmd/freshet/moving"
	"github.com/freshet-dev/freshet/cmd/freshet/serving"
	"github.com/freshet-dev/freshet/internal/version"
)

// sections lists the commands in the order of the help.
var sections = []struct {
	title    string
	commands []func() *cobra.Command
}{
	{"Writing DAGs:", []func() *cobra.Command{
		initCommand, validateCommand, testCommand, graphCommand, renderCommand, scheduleCommand, applyCommand, importCommand, schemaCommand, moduleCommand,
	}},
	{"Running them:", []func() *cobra.Command{
		triggerCommand, waitCommand, backfillCommand, refreshCommand, pauseCommand, unpauseCommand, moving.TakeoverCommand, clearCommand, markCommand, cancelCommand, noteCommand, reportCommand, deleteCommand,
		approvals.ListCommand, approvals.ApproveCommand, approvals.RejectCommand,
	}},
	{"Looking:", []func() *cobra.Command{
		dagsCommand, runsCommand, tasksCommand, logsCommand, xcomCommand, modelsCommand, datasets.Command, checking.Command, searchCommand, eventsCommand,
	}},
	{"Asking:", []func() *cobra.Command{
		whyCommand, impactCommand, provenanceCommand, criticalPathCommand, intervalsCommand, lineageCommand, depsCommand, risksCommand,
	}},
	{"Serving:", []func() *cobra.Command{
		serving.ServeCommand, serving.RunnerCommand, admin.RunnersCommand, serving.BackupCommand, serving.MoveCommand,
	}},
	{"Settings and access:", []func() *cobra.Command{
		admin.PoolsCommand, admin.VariablesCommand, admin.ConnectionsCommand, admin.WebhooksCommand, admin.UsersCommand, admin.GroupsCommand, admin.TokensCommand, admin.WhoamiCommand, admin.AuditCommand, admin.KeyCommand, versionCommand,
	}},
}

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

func run(args []string, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends it at once
	root := rootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	return cli.Exit(ctx, cmd, err)
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use: "freshet", Short: "Runs data pipelines, and answers questions about them", Version: version.String(),
		Long: "Freshet runs data pipelines, and answers questions about them.\n\n" +
			"Commands find a server that you run on this machine by themselves; for another, give --server and --token.\n" +
			"Every flag is also FRESHET_<FLAG> in the environment.",
		Example:      "  freshet init\n  freshet serve --dags dags\n  freshet trigger hello --wait",
		SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return cli.ReadEnvironment(cmd.Flags()) },
	}
	for _, section := range sections {
		root.AddGroup(&cobra.Group{ID: section.title, Title: section.title})
		for _, build := range section.commands {
			cmd := build()
			cmd.GroupID = section.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(serving.PodCommand())
	cli.MarkFailures(root)
	return root
}

func init() { cobra.EnableCommandSorting = false }
