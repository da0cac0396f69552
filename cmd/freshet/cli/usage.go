package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// NewCommand describes a command. The words of use say what arguments it takes, and how they are completed:
// one in brackets may be left out, and one with dots repeated.
func NewCommand(use, short string, examples ...string) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Example: "  freshet " + strings.Join(examples, "\n  freshet ")}
	words := strings.Fields(use)[1:]
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < len(words) && !strings.HasPrefix(words[len(args)], "["):
			return fmt.Errorf("%s is missing: write %s %s", strings.TrimSuffix(words[len(args)], "..."), cmd.Parent().CommandPath(), use)
		case len(args) <= len(words) || strings.Contains(use, "..."):
			return checkArguments(words, args)
		case cmd.HasSubCommands() && len(words) == 0:
			return fmt.Errorf("%s has no command %q", cmd.CommandPath(), args[0])
		}
		return fmt.Errorf("there is one argument too many: write %s %s", cmd.Parent().CommandPath(), use) // it may be a secret
	}
	cmd.ValidArgsFunction = completer(words)
	return cmd
}

// Parent is a command that only holds others.
func Parent(cmd *cobra.Command, children ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(children...)
	if cmd.RunE == nil {
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() } // so that an unknown child is an error
	}
	return cmd
}

// checkArguments refuses an empty argument, which is what an unset shell variable gives: it must not pass for one that
// was left out, and so for the latest run or for all DAGs.
func checkArguments(words, args []string) error {
	for i, text := range args {
		word := wordAt(words, i)
		if text == "" && word != "VALUE" {
			return fmt.Errorf("%s is empty", word)
		} else if err := checkText(word, text); err != nil && !isPath(word) {
			return err
		}
	}
	return nil
}

// emptiable are the flags for which "" is a value.
var emptiable = []string{"description", "set", "reason", "database"}

// checkFlags is checkArguments for flags.
func checkFlags(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		if text := flag.Value.String(); text == "" && !slices.Contains(emptiable, flag.Name) {
			err = Usagef("--%s is empty", flag.Name)
		} else if !slices.Contains([]string{"data", "out", "python", "values", "root"}, flag.Name) { // which are paths
			err = cmp.Or(err, checkText("--"+flag.Name, text))
		}
	})
	return err
}

// wordAt returns the word of a usage that stands for an argument.
func wordAt(words []string, i int) string { return strings.Trim(words[min(i, len(words)-1)], "[].") }

func isPath(word string) bool {
	return slices.Contains([]string{"FILE", "PATH", "FOLDER", "DIR"}, word)
}
