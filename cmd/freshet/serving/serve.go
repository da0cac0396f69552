// Package serving holds the commands that start a server or a runner, and those that copy a server's data.
package serving

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/discover"
	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/access"
	"github.com/freshet-dev/freshet/internal/airflowimport"
	"github.com/freshet-dev/freshet/internal/dispatch"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/runner"
)

func ServeCommand() *cobra.Command {
	var config server.Config
	var log cli.Logging
	var bucket mirrorFlags
	cmd := &cobra.Command{
		Use: "serve", Short: "Run the API, the dashboard, the scheduler and a local runner", Args: cobra.NoArgs,
		Example: "  freshet serve --dags ./dags\n  freshet serve --dags ~/airflow/dags --python ~/venv/bin/python",
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if config.Logger, err = log.Logger(); err != nil {
				return err
			}
			if config.Slots < 0 {
				return cli.Usagef("--slots must be 0 or more, not %d", config.Slots)
			}
			if config.RunnerLease < time.Second {
				return cli.Usagef("--runner-lease must be 1s or more, not %s", config.RunnerLease)
			}
			if len(config.Files.Values) > 0 && config.Dags == "" {
				return cli.Usagef("--values is for the files in the folder of --dags: give that too, or give --values to apply")
			}
			if config.Files.Values, err = cli.ValuesFiles(config.Files.Values); err != nil {
				return err
			}
			if config.Mirror, err = bucket.mirror(config.Dags, config.Logger); err != nil {
				return err
			} else if config.Mirror != nil {
				config.Dags = config.Mirror.Folder
			}
			if err := checkPython(config); err != nil {
				return err
			}
			if err := conceal(cmd.Flags(), "admin-token", "secret-key", "database", "oidc-client-secret", "openlineage-key"); err != nil {
				return fmt.Errorf("hide the server from its tasks: %w", err)
			}
			forced, force := prepareDrain(cmd, &config.Drain)
			defer force()
			config.Hurry = forced.Done()
			running, err := server.Start(cmd.Context(), config)
			if err != nil {
				return err
			}
			defer running.Stop()
			withdraw, err := discover.Publish(running.URL, config.Data, server.TokenFile, running.AdminToken)
			if err != nil {
				config.Logger.Warn().Err(err).Msg("commands on this machine will need --server and --token")
			}
			defer withdraw()
			greet(running, config, log)
			if log.AsJSON {
				if err := json.NewEncoder(cmd.OutOrStdout()).Encode(map[string]string{"url": running.URL}); err != nil {
					return err
				}
			}
			life := running.State.Feed.Life()
			defer context.AfterFunc(life, force)() // no result could be stored
			select {
			case <-cmd.Context().Done():
			case <-life.Done():
			}
			config.Logger.Info().Err(context.Cause(life)).Msg("stopping")
			running.Drain() // before the withdrawal, so that commands find the server for as long as it answers
			return context.Cause(life)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&config.Listen, "listen", "127.0.0.1:8080", "the address to listen on")
	flags.StringVar(&config.Data, "data", discover.DefaultData, "the folder for the SQLite database and the generated secrets")
	flags.StringVar(&config.Database, "database", "", "a postgres:// URL, instead of SQLite")
	flags.StringVar(&config.Dags, "dags", "", "a folder of DAG files to register and follow, or a URL such as s3://bucket/dags")
	bucket.add(flags)
	cli.ValuesFlag(cmd, &config.Files.Values)
	flags.StringVar(&config.Python, "python", "", cli.PythonHelp)
	flags.BoolVar(&config.AirflowStartPaused, "airflow-start-paused", false,
		"start every new DAG in Airflow's files paused, whatever they say, for as long as Airflow runs the same folder")
	flags.BoolVar(&config.Files.AirflowIgnoreRegexp, "airflowignore-regexp", false, "read .airflowignore as regular expressions, not globs")
	flags.IntVar(&config.Slots, "slots", runner.DefaultSlots, "how many tasks the local runner runs at once; 0 for no local runner")
	flags.StringSliceVar(&config.Queues, "queues", nil, "the queues that the local runner serves (default all)")
	drainFlag(flags, &config.Drain)
	flags.StringSliceVar(&config.ConfinedRead, "confined-read", nil, "private paths, such as dot-files, that the tasks of authors who are not admins may read")
	flags.StringSliceVar(&config.ConfinedWrite, "confined-write", nil, "paths that those tasks may write, besides their own folders")
	flags.BoolVar(&config.TrustAuthors, "trust-authors", false, "do not confine those tasks, which lets any author become an admin")
	flags.StringVar(&config.AdminToken, "admin-token", "", "the admin's token (default: generated, and kept in the data folder)")
	flags.StringSliceVar(&config.SecretKeys, "secret-key", nil, "the key for stored secrets; to rotate it, the new key and then the old (default: generated, and kept in the data folder)")
	flags.StringVar(&config.TLS.Cert, "tls-cert", "", "a PEM file with the certificate chain, to serve HTTPS; it is read again when it changes")
	flags.StringVar(&config.TLS.Key, "tls-key", "", "a PEM file with that certificate's private key")
	flags.StringVar(&config.OIDC.Issuer, "oidc-issuer", "", "the URL of an OpenID Connect provider that people sign in with")
	flags.StringVar(&config.OIDC.ClientID, "oidc-client-id", "", "this server's client ID at that provider")
	flags.StringVar(&config.OIDC.ClientSecret, "oidc-client-secret", "", "its client secret, if it has one")
	flags.StringSliceVar(&config.OIDC.Domains, "oidc-domains", nil, "people with a verified address at these domains become viewers when they first sign in")
	flags.StringSliceVar(&config.OIDC.Scopes, "oidc-scopes", nil, "scopes to ask that provider for besides openid and email, such as groups or profile")
	flags.StringVar(&config.OIDC.GroupsClaim, "oidc-groups-claim", access.DefaultGroupsClaim, "the claim that lists a person's groups, or a path such as realm_access.roles")
	flags.StringVar(&config.PublicURL, "public-url", "", "where people reach the server, for links and for signing in; it may have a path, behind a proxy")
	flags.DurationVar(&config.RunnerLease, "runner-lease", dispatch.DefaultLease, "how long a silent runner keeps its tries")
	retentionFlags(flags, &config.Keep)
	flags.StringVar(&config.Lineage.URL, "openlineage-url", "", "where to send OpenLineage events about the runs here")
	flags.StringVar(&config.Lineage.Key, "openlineage-key", "", "the bearer token for --openlineage-url")
	flags.StringVar(&config.Lineage.Namespace, "openlineage-namespace", openlineage.DefaultNamespace, "the OpenLineage namespace of the DAGs and tasks here")
	log.AddFlags(flags)
	return cmd
}

// checkPython also warns of a folder that would seem empty for want of --python.
func checkPython(config server.Config) error {
	switch {
	case config.Python != "" && config.Dags == "":
		return cli.Usagef("--python is for the Airflow files in the folder of --dags: give that too")
	case config.Python != "":
		return airflowimport.Reader{Python: config.Python}.Check()
	case config.Dags != "":
		files, _ := filepath.Glob(filepath.Join(config.Dags, "*.py")) // it fails only for an odd name
		for _, file := range files {
			if text, _ := os.ReadFile(file); bytes.Contains(text, []byte("from airflow")) {
				config.Logger.Warn().Str("file", file).Msg("Airflow's files are passed over without --python")
				break
			}
		}
	}
	return nil
}

// greet says where the server listens and how to sign in. The token itself goes only to a terminal, never into a log.
func greet(running *server.Server, config server.Config, log cli.Logging) {
	link := running.URL + "/#token=TOKEN, with the token from --admin-token"
	switch {
	case config.AdminToken != "":
	case log.ForPeople() && isatty.IsTerminal(os.Stdout.Fd()):
		link = running.URL + "/#token=" + running.AdminToken
	default:
		link = running.URL + "/#token=TOKEN, with the token in " + filepath.Join(config.Data, server.TokenFile)
	}
	if log.ForPeople() {
		fmt.Printf("Freshet is listening on %s\nSign in at %s\n", running.URL, link)
		return
	}
	config.Logger.Info().Str("url", running.URL).Str("sign_in", link).Msg("listening")
}
