package serving

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/graph/client/remote"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/runner"
	"github.com/freshet-dev/freshet/runner/action"
	"github.com/freshet-dev/freshet/runner/kubernetes"
)

func RunnerCommand() *cobra.Command {
	var config runner.Config
	var cluster kubernetes.Config
	var token, namespace, executor, defaults, dags string
	var bucket mirrorFlags
	var log cli.Logging
	cmd := &cobra.Command{
		Use: "runner", Short: "Run tasks for a server, on this machine or as Kubernetes Jobs", Args: cobra.NoArgs,
		Example: "  FRESHET_TOKEN=… freshet runner --server https://freshet.example.com --slots 16 --queues gpu",
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if config.Logger, err = log.Logger(); err != nil {
				return err
			}
			if config.Slots < 1 {
				return cli.Usagef("--slots must be 1 or more, not %d", config.Slots)
			}
			if config.ServerURL == "" || token == "" {
				return cli.Usagef("a runner needs --server, and a --token from: freshet tokens create NAME runner")
			}
			if err := openlineage.CheckNamespace(namespace); err != nil {
				return err
			}
			if err := conceal(cmd.Flags(), "token"); err != nil {
				return fmt.Errorf("hide the runner from its tasks: %w", err)
			}
			config.Env = openlineage.Env(namespace)
			forced, force := prepareDrain(cmd, &config.Drain)
			defer force()
			config.Secrets, config.Hurry = []string{token}, forced.Done()
			switch executor {
			case "local":
				cmd.Flags().Visit(func(flag *pflag.Flag) {
					if strings.HasPrefix(flag.Name, "kube") {
						err = cli.Usagef("--%s has no meaning without --executor kubernetes", flag.Name)
					}
				})
			case "kubernetes":
				cluster.Defaults, cluster.Logger = json.RawMessage(defaults), config.Logger
				config.Executor, err = kubernetes.New(cluster)
			default:
				err = cli.Usagef("--executor must be local or kubernetes, not %q", executor)
			}
			if err != nil {
				return err
			}
			mirror, err := bucket.mirror(dags, config.Logger)
			if err != nil {
				return err
			} else if mirror != nil && config.Executor == nil {
				defer follow(mirror)()
				config.AwaitFiles = mirror.AwaitFiles
			}
			config.Logger.Info().Str("executor", executor).Int("slots", config.Slots).Strs("queues", config.Queues).Msg("starting")
			return runner.New(remote.New(config.ServerURL, token), config).Run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&config.ServerURL, "server", "", "the server's URL")
	flags.StringVar(&token, "token", "", "a token with the runner role")
	flags.StringVar(&config.Name, "name", "", "its name, which no other runner may have (default: the host's, with the process ID if the executor is local)")
	flags.IntVar(&config.Slots, "slots", runner.DefaultSlots, "how many tasks it runs at once")
	flags.StringSliceVar(&config.Queues, "queues", nil, "the queues that it serves (default all)")
	flags.StringVar(&dags, "dags", "", "the server's --dags; if that is in a bucket, the runner keeps a copy of its own")
	bucket.add(flags)
	drainFlag(flags, &config.Drain)
	flags.StringVar(&namespace, "openlineage-namespace", openlineage.DefaultNamespace, "the server's OpenLineage namespace, for the jobs that tasks start")
	flags.StringVar(&executor, "executor", "local", "where tasks run: local or kubernetes")
	flags.StringVar(&cluster.Image, "kubernetes-image", "", "an image with this version of freshet on its PATH")
	flags.StringVar(&cluster.Namespace, "kubernetes-namespace", "", "where Jobs go (default: the context's, or the runner Pod's)")
	flags.StringVar(&defaults, "kubernetes-defaults", "", "an executor_config, as JSON, under that of every task")
	flags.StringVar(&cluster.ServerURL, "kubernetes-server", "", "where Pods reach the Freshet server (default: --server)")
	flags.StringVar(&cluster.Kubeconfig, "kubeconfig", "", "the cluster's credentials (default: $KUBECONFIG, the Pod's service account, ~/.kube/config)")
	log.AddFlags(flags)
	return cmd
}

func PodCommand() *cobra.Command {
	return &cobra.Command{
		Use: kubernetes.PodCommand, Aliases: []string{kubernetes.Program}, Short: "Run the try of this Kubernetes Pod", Hidden: true, DisableFlagParsing: true,
		Run: func(cmd *cobra.Command, args []string) {
			os.Exit(kubernetes.RunPod(cmd.Context(), args, func(url, token string) action.Reader { return remote.New(url, token) }))
		},
	}
}
