// Command freshet runs data pipelines, and answers questions about them.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/freshet-dev/freshet/internal/version"
)

// commands is added to by the file of each command.
var commands []func() *cobra.Command

// sections places the commands in the help.
var sections = []struct{ title, names string }{
	{"Writing DAGs:", "init validate test graph render schedule apply import schema"},
	{"Running them:", "trigger wait backfill pause unpause clear mark cancel note report delete"},
	{"Looking:", "dags runs tasks logs xcom datasets events"},
	{"Asking:", "why impact provenance lineage deps risks"},
	{"Serving:", "serve runner runners backup move"},
	{"Settings and access:", "pools variables connections webhooks users tokens whoami audit key version"},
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
	return exit(ctx, cmd, err)
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use: "freshet", Short: "Runs data pipelines, and answers questions about them", Version: version.String(),
		Long: "Freshet runs data pipelines, and answers questions about them.\n\n" +
			"Commands find a server that you run on this machine by themselves; for another, give --server and --token.\n" +
			"Every flag is also FRESHET_<FLAG> in the environment.",
		Example:      "  freshet init\n  freshet serve --dags dags\n  freshet trigger hello --wait",
		SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return readEnvironment(cmd.Flags()) },
	}
	var all []*cobra.Command
	for _, command := range commands {
		all = append(all, command())
	}
	for _, section := range sections {
		root.AddGroup(&cobra.Group{ID: section.title, Title: section.title})
		for name := range strings.FieldsSeq(section.names) {
			if i := slices.IndexFunc(all, func(cmd *cobra.Command) bool { return cmd.Name() == name }); i >= 0 {
				all[i].GroupID = section.title
				root.AddCommand(all[i])
				all = slices.Delete(all, i, i+1)
			}
		}
	}
	root.AddCommand(all...)
	markFailures(root)
	return root
}

func init() { cobra.EnableCommandSorting = false }

const fromEnvironment = "from-environment"

func variableOf(flag string) string {
	return "FRESHET_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// readEnvironment gives each flag that was not typed the value of FRESHET_<FLAG>.
func readEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := variableOf(flag.Name)
		if value := os.Getenv(name); value != "" && !flag.Changed && flag.Name != "help" && err == nil {
			if flags.Set(flag.Name, value) != nil { // its error would quote the value, which may be a secret
				err = fmt.Errorf("%s does not hold a valid %s", name, flag.Value.Type())
			}
			_ = flags.SetAnnotation(flag.Name, fromEnvironment, []string{name}) // it fails only for an unknown flag
		}
	})
	return err
}
