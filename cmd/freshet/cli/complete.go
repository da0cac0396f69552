package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/graph/client"
)

// completer completes the arguments that the words of a command's usage name.
func completer(words []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
		if len(words) == 0 || len(args) >= len(words) && !strings.Contains(words[len(words)-1], "...") {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		word := wordAt(words, len(args))
		switch {
		case isPath(word):
			return nil, cobra.ShellCompDirectiveDefault
		case word == "GRANT":
			return strings.Fields(JoinEnum(client.AllRole, " ")), cobra.ShellCompDirectiveNoFileComp
		case strings.Contains(word, "|"):
			return strings.Split(word, "|"), cobra.ShellCompDirectiveNoFileComp
		}
		directive := cobra.ShellCompDirectiveNoFileComp
		if word == "DAG/TASK" && !strings.Contains(begun, "/") {
			directive |= cobra.ShellCompDirectiveNoSpace
		}
		return namesFor(cmd, word, args, begun), directive
	}
}

// namesFor asks the server for names. A shell has no place for an error, so a failure gives none.
func namesFor(cmd *cobra.Command, word string, args []string, begun string) (names []string) {
	if cmd.Flags().Lookup("server") == nil || ReadEnvironment(cmd.Flags()) != nil {
		return nil
	}
	api, err := connect(cmd.Flags())
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
	defer cancel()
	s := &Session{Ctx: ctx, API: api}
	dagName, _, slash := strings.Cut(begun, "/")
	switch {
	case word == "RUN" && len(args) > 0:
		dagName, _, _ = strings.Cut(args[len(args)-1], "/")
		runs, _ := s.ListRuns(RunFilter{Dag: dagName}, 50)
		for _, run := range runs {
			names = append(names, run.Name)
		}
	case word == "NAME" || word == "TOKEN":
		names = settingNames(ctx, api, cmd.Parent().Name())
	case word != "NODE" && !strings.HasPrefix(word, "DAG"):
	case slash:
		for _, task := range s.taskNames(dagName) {
			names = append(names, begun[:strings.LastIndexAny(begun, "/,")+1]+task)
		}
	default:
		found, _ := client.ListDagNames(ctx, api, begun)
		for _, name := range found.DagNames {
			names = append(names, name+TextIf(word == "DAG/TASK", "/"))
		}
	}
	return names
}

// settingNames lists the first page of what a command such as variables or pools holds.
func settingNames(ctx context.Context, api *client.Client, command string) (names []string) {
	arguments := "(first: 1000)"
	if command == "pools" || command == "webhooks" {
		arguments = ""
	}
	var found struct{ Settings []struct{ Name string } }
	_ = api.Do(ctx, "{ settings: "+command+arguments+" { name } }", nil, &found)
	for _, setting := range found.Settings {
		names = append(names, setting.Name)
	}
	return names
}

// CompleteFlag completes a flag as an argument with this word would be.
func CompleteFlag(cmd *cobra.Command, flag, word string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, completer([]string{word + "..."})) // it fails only for an unknown flag
}
