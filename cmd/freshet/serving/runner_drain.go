package serving

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func drainFlag(flags *pflag.FlagSet, drain *time.Duration) {
	flags.DurationVar(drain, "drain", 0, "how long running tasks get to finish after SIGTERM (default: 4s, but 1h for those without retries, which would fail)")
}

// prepareDrain turns --drain 0 into no drain at all, since the zero value means the default.
// It returns a context that a second signal ends, after which a third ends the process.
func prepareDrain(cmd *cobra.Command, drain *time.Duration) (forced context.Context, force context.CancelFunc) {
	if *drain == 0 && cmd.Flags().Changed("drain") {
		*drain = -1
	}
	forced, force = context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer force()
		defer signal.Stop(signals)
		for range cap(signals) {
			select {
			case <-signals:
			case <-forced.Done():
			}
		}
	}()
	return forced, force
}
