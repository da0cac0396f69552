package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/internal/api"
)

const (
	ExitFailed      = 1
	exitInterrupted = 130
)

// exitCodes gives the exit status of the errors that a script may want to tell from a plain failure.
var exitCodes = map[string]int{
	client.CodeBadInput:        2,
	client.CodeUnavailable:     3,
	client.CodeUnauthenticated: 4,
	client.CodeForbidden:       4,
	client.CodeNotFound:        5,
}

// Usagef returns an error with exit status 2.
func Usagef(format string, args ...any) error { return api.Errorf(api.BadInput, format, args...) }

// NotFoundf returns an error with exit status 5.
func NotFoundf(format string, args ...any) error { return api.Errorf(api.NotFound, format, args...) }

// failure is an error of a command that has begun. Any other is about the command line.
type failure struct{ error }

// MarkFailures makes the errors of every command that has begun known to Exit, which takes any other for a usage error.
func MarkFailures(cmd *cobra.Command) {
	if inner := cmd.RunE; inner != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			if err := inner(cmd, args); err != nil {
				return failure{err}
			}
			return nil
		}
	}
	for _, sub := range cmd.Commands() {
		MarkFailures(sub)
	}
}

// Exit prints an error, and returns the exit status.
func Exit(ctx context.Context, cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	code, hint := client.CodeBadInput, fmt.Sprintf("\nSee %s --help.", cmd.CommandPath())
	if failed, ok := errors.AsType[failure](err); ok {
		if ctx.Err() != nil {
			return exitInterrupted
		}
		code, hint = cmp.Or(client.Code(failed.error), "FAILED"), ""
		if _, remote := errors.AsType[*client.Error](failed.error); remote && code == client.CodeUnauthenticated {
			hint = "\nCheck --token or FRESHET_TOKEN."
		}
	}
	message := strings.TrimSpace(err.Error())
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
		_ = json.NewEncoder(cmd.ErrOrStderr()).Encode(map[string]any{"error": map[string]string{"code": code, "message": message}})
	} else {
		fmt.Fprintln(cmd.ErrOrStderr(), "freshet:", ui.SafeLines(message+hint))
	}
	return cmp.Or(exitCodes[code], ExitFailed)
}
