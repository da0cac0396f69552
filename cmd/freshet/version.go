package main

import (
	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/internal/version"
)

func versionCommand() *cobra.Command {
	return cli.WithoutServer(cli.NewCommand("version", "Print this program's version; whoami gives the server's", "version"), func(s *cli.Session, _ []string) error {
		return s.Done(map[string]string{"version": version.String()}, "freshet version %s", version.String())
	})
}
