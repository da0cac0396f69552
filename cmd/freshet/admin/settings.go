package admin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
)

// settings are KEY=VALUE arguments. No error about them quotes a value.
type settings map[string]string

const settingsHelp = "A VALUE of - is read from standard input, and --from-env takes one from the environment, which keeps secrets off the command line."

// readSettings reads KEY=VALUE arguments and KEY=VARIABLE flags. A known key that ends in a dot allows any that starts with it.
func readSettings(s *cli.Session, args, fromEnv []string, known ...string) (settings, error) {
	found, inputRead := settings{}, false
	for i, pair := range slices.Concat(args, fromEnv) {
		key, value, ok := strings.Cut(pair, "=")
		allows := func(name string) bool { return key == name || name[len(name)-1] == '.' && strings.HasPrefix(key, name) }
		var err error
		switch {
		case !ok || !slices.ContainsFunc(known, allows):
			err = fmt.Errorf("setting %d is not KEY=VALUE with one of the keys %s", i+1, strings.Join(known, ", "))
		case i >= len(args):
			value, err = cli.ReadVariable(value)
		case value == "-" && inputRead && !cli.Interactive():
			err = errors.New("only one value can come from standard input")
		case value == "-":
			value, err = s.ReadSecret(key)
			inputRead = true
		}
		if err != nil {
			return nil, cli.Usagef("%w", err)
		}
		found[key] = value
	}
	return found, nil
}

// text returns nil for a key that was not given.
func (set settings) text(key string) *string {
	if value, ok := set[key]; ok {
		return &value
	}
	return nil
}

// list returns nil for a key that was not given, and an empty list for an empty value.
func (set settings) list(key string) []string {
	value, ok := set[key]
	if !ok {
		return nil
	}
	items := []string{}
	for item := range strings.SplitSeq(value, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

func settingsFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("from-env", nil, "KEY=VARIABLE takes a value from the environment")
}
