package main

import (
	"context"
	"encoding/json"
	"reflect"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

// session is what a command works with while it runs.
type session struct {
	ctx    context.Context
	cmd    *cobra.Command
	api    *client.Client // nil in a command that needs no server
	out    *ui.Screen     // for the answer
	aside  *ui.Screen     // for remarks, which a pipe should not get
	asJSON bool

	cutShort bool // --limit left some of a list out
}

// offline gives a command its work, and --json.
func offline(cmd *cobra.Command, work func(s *session, args []string) error) *cobra.Command {
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkFlags(cmd.Flags()); err != nil {
			return err
		}
		s := &session{ctx: cmd.Context(), cmd: cmd, asJSON: *asJSON, out: ui.NewScreen(cmd.OutOrStdout()), aside: ui.NewScreen(cmd.ErrOrStderr())}
		return work(s, args)
	}
	return cmd
}

// online is offline for work that needs a server.
func online(cmd *cobra.Command, work func(s *session, args []string) error) *cobra.Command {
	addServerFlags(cmd)
	return offline(cmd, func(s *session, args []string) error {
		if err := s.connect(); err != nil {
			return err
		}
		return work(s, args)
	})
}

// show prints a value as JSON, or has human print it.
func (s *session) show(value any, human func()) error {
	if !s.asJSON {
		human()
		return nil
	}
	if v := reflect.ValueOf(value); v.Kind() == reflect.Slice && v.Len() == 0 {
		value = []any{}
	}
	encoder := json.NewEncoder(s.cmd.OutOrStdout())
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// done prints the outcome of a change.
func (s *session) done(value any, format string, args ...any) error {
	return s.show(value, func() { s.out.Sayf(format, args...) })
}

// list prints items as a table, or says that there are none.
func list[T any](s *session, nouns, headings string, items []T, row func(T) ui.Row) error {
	return s.show(items, func() {
		ui.Table(s.out, headings, items, row)
		if len(items) == 0 {
			s.aside.Sayf("There are no %s.", nouns)
		} else if s.cutShort {
			s.aside.Sayf("There are more; --limit 0 shows all.")
		}
	})
}

// deleted prints the outcome of deleting a setting.
func (s *session) deleted(noun, name string, existed bool, err error) error {
	if err != nil {
		return err
	} else if !existed {
		return missingf("there is no %s %q", noun, name)
	}
	return s.done(map[string]string{"deleted": name}, "Deleted %s %s.", noun, name)
}

func (s *session) warn(warnings []client.Warning) {
	for _, warning := range warnings {
		s.aside.Sayf("%s %s", ui.Doubtful("warning:"), warning.Message)
	}
}

// given returns a flag's value, or nil if it was not given.
func given[T any](s *session, flag string, value *T) *T {
	if s.cmd.Flags().Changed(flag) {
		return value
	}
	return nil
}

// optional returns nil for the zero value.
func optional[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

// orZero is the reverse of optional.
func orZero[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

// when returns a text if a condition holds.
func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

func dryRunFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("dry-run", false, "say what would happen, and change nothing")
}

// tense begins a sentence about what was done, or in a dry run what would be.
func tense(dryRun bool, did, do string) string {
	if dryRun {
		return "Would " + do
	}
	return did
}
