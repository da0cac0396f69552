// Package cli is what the commands of freshet share: declaring arguments, finding the server, reading input, looking up
// DAGs and runs by name, paging, printing, completion and exit statuses.
//
// Standard output gets only the answer, and with --json only JSON. No error repeats a value that may be a secret, and a
// token that was not typed goes only to the server that it came with.
package cli

import (
	"context"
	"encoding/json"
	"reflect"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

// Session is what a command works with while it runs.
type Session struct {
	Ctx    context.Context
	Cmd    *cobra.Command
	API    *client.Client // nil in a command that needs no server
	Out    *ui.Screen     // for the answer
	Stderr *ui.Screen     // for remarks, which a pipe should not get
	JSON   bool

	truncated bool // --limit left some of a list out
}

// WithoutServer gives a command its work, and --json.
func WithoutServer(cmd *cobra.Command, work func(s *Session, args []string) error) *cobra.Command {
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkFlags(cmd.Flags()); err != nil {
			return err
		}
		s := &Session{Ctx: cmd.Context(), Cmd: cmd, JSON: *asJSON, Out: ui.NewScreen(cmd.OutOrStdout()), Stderr: ui.NewScreen(cmd.ErrOrStderr())}
		return work(s, args)
	}
	return cmd
}

// WithServer is WithoutServer for work that needs a server.
func WithServer(cmd *cobra.Command, work func(s *Session, args []string) error) *cobra.Command {
	AddServerFlags(cmd)
	return WithoutServer(cmd, func(s *Session, args []string) error {
		if err := s.Connect(); err != nil {
			return err
		}
		return work(s, args)
	})
}

// Show prints a value as JSON, or has human print it.
func (s *Session) Show(value any, human func()) error {
	if !s.JSON {
		human()
		return nil
	}
	if v := reflect.ValueOf(value); v.Kind() == reflect.Slice && v.Len() == 0 {
		value = []any{}
	}
	encoder := json.NewEncoder(s.Cmd.OutOrStdout())
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// Done prints the outcome of a change.
func (s *Session) Done(value any, format string, args ...any) error {
	return s.Show(value, func() { s.Out.Sayf(format, args...) })
}

// List prints items as a table, or says that there are none.
func List[T any](s *Session, nouns, headings string, items []T, row func(T) ui.Row) error {
	return s.Show(items, func() {
		ui.Table(s.Out, headings, items, row)
		if len(items) == 0 {
			s.Stderr.Sayf("There are no %s.", nouns)
		} else if s.truncated {
			s.Stderr.Sayf("There are more; --limit 0 shows all.")
		}
	})
}

// Deleted prints the outcome of deleting a setting.
func (s *Session) Deleted(noun, name string, existed bool, err error) error {
	if err != nil {
		return err
	} else if !existed {
		return NotFoundf("there is no %s %q", noun, name)
	}
	return s.Done(map[string]string{"deleted": name}, "Deleted %s %s.", noun, name)
}

func (s *Session) Warn(warnings []client.Warning) {
	for _, warning := range warnings {
		s.Stderr.Sayf("%s %s", ui.Doubtful("warning:"), warning.Message)
	}
}

// IfGiven returns a flag's value, or nil if it was not given.
func IfGiven[T any](s *Session, flag string, value *T) *T {
	if s.Cmd.Flags().Changed(flag) {
		return value
	}
	return nil
}

// NilIfZero returns nil for the zero value.
func NilIfZero[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

// OrZero is the reverse of NilIfZero.
func OrZero[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

// TextIf returns a text if a condition holds.
func TextIf(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

func DryRunFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("dry-run", false, "say what would happen, and change nothing")
}

// Tense begins a sentence about what was done, or in a dry run what would be.
func Tense(dryRun bool, did, do string) string {
	if dryRun {
		return "Would " + do
	}
	return did
}

// Progress returns the screen for what happens on the way to an answer.
func (s *Session) Progress() *ui.Screen {
	if s.JSON {
		return s.Stderr
	}
	return s.Out
}
