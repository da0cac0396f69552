package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/shell"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/serving"
)

func everyCommand(cmd *cobra.Command) (all []*cobra.Command) {
	for _, sub := range cmd.Commands() {
		if !sub.Hidden {
			all = append(append(all, sub), everyCommand(sub)...)
		}
	}
	return all
}

var commandLine = regexp.MustCompile(`(?m)^(?:  |\$ |)(?:\w+=\S+ )?freshet ([a-z].*?)(?: [|<>#] .*| &)?$`)

// checkExamples parses each freshet command in a text, and runs none.
func checkExamples(t *testing.T, text string) (count int) {
	for _, line := range commandLine.FindAllStringSubmatch(text, -1) {
		args, err := shell.Fields(line[1], func(string) string { return "x" })
		cmd := rootCommand()
		cmd.InitDefaultCompletionCmd()
		if err == nil {
			cmd, args, err = cmd.Find(args)
		}
		if err == nil {
			err = cmd.ParseFlags(args)
		}
		if err == nil {
			err = cmd.ValidateArgs(cmd.Flags().Args())
		}
		count++
		if err != nil {
			t.Errorf("freshet %s: %v", line[1], err)
		}
	}
	return count
}

func TestEveryCommandIsExplained(t *testing.T) {
	manual, err := os.ReadFile("../../docs/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	root := rootCommand()
	for _, cmd := range everyCommand(root) {
		name := strings.TrimPrefix(cmd.CommandPath(), "freshet ")
		if cmd.Parent() == root && (cmd.GroupID == "" || !strings.Contains(string(manual), "`"+name)) {
			t.Errorf("%s is missing from the sections of the help, or from docs/cli.md", name)
		}
		if cmd.HasSubCommands() && !cmd.HasFlags() {
			continue
		}
		if checkExamples(t, cmd.Example) == 0 {
			t.Errorf("%s has no example", name)
		}
		if cmd.Flags().Lookup("json") == nil {
			t.Errorf("%s has no --json", name)
		}
	}
}

// A command may run inside a task, or beside a server or a runner, whose variables are not meant for it.
func TestNoClientFlagReadsAnotherProgramsVariable(t *testing.T) {
	theirs := strings.Fields("dag-name run-name task-name task-try task-index xcom details port service-host service-port version")
	all := everyCommand(rootCommand())
	for _, cmd := range all {
		if cmd.Name() == "serve" || cmd.Name() == "runner" {
			cmd.Flags().VisitAll(func(flag *pflag.Flag) { theirs = append(theirs, flag.Name) })
		}
	}
	shared := []string{"server", "token", "data", "airflowignore-regexp", "python", "json"} // which mean the same everywhere
	valuesHelp := serving.ServeCommand().Flag("values").Usage                               // a flag with this help is the same as serve's
	for _, cmd := range all {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if isServes := flag.Name == "values" && flag.Usage == valuesHelp; isServes || !cli.ReadsEnvironment(flag) {
				return
			}
			if !slices.Contains([]string{"serve", "runner", "backup", "move"}, cmd.Name()) && slices.Contains(theirs, flag.Name) && !slices.Contains(shared, flag.Name) {
				t.Errorf("%s would read %s", cmd.CommandPath(), cli.EnvName(flag.Name))
			}
		})
	}
}

func TestHelpShowsNothingOfTheEnvironment(t *testing.T) {
	all := everyCommand(rootCommand())
	for _, cmd := range all {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { t.Setenv(cli.EnvName(flag.Name), "hunter2") })
	}
	for _, cmd := range all {
		var out strings.Builder
		if status := run(append(strings.Fields(cmd.CommandPath())[1:], "--help"), &out, &out); status != 0 || strings.Contains(out.String(), "hunter2") {
			t.Errorf("%s --help exits %d:\n%s", cmd.CommandPath(), status, out.String())
		}
	}
}
