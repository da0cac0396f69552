package main

import (
	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/internal/version"
)

func init() { commands = append(commands, versionCommand) }

func versionCommand() *cobra.Command {
	return offline(newCommand("version", "Print this program's version; whoami gives the server's", "version"), func(s *session, _ []string) error {
		return s.done(map[string]string{"version": version.String()}, "freshet version %s", version.String())
	})
}
