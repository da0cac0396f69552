package servertest

import (
	"context"
	"sync"
	"testing"

	"github.com/freshet-dev/freshet/graph/client/remote"
	"github.com/freshet-dev/freshet/runner"
)

// JoinRunner runs a runner over HTTP until the test ends, or stop is called.
func JoinRunner(t *testing.T, s *Server, link runner.Server, config runner.Config) (stop func()) {
	if link == nil {
		link = remote.New(s.URL, s.AdminToken)
	}
	if config.Name == "" {
		config.Name = "far"
	}
	if config.Drain == 0 {
		config.Drain = -1
	}
	config.ServerURL, config.Logger = s.URL, s.Config.Logger
	ctx, cancel := context.WithCancel(context.Background())
	var done sync.WaitGroup
	done.Go(func() {
		if err := runner.New(link, config).Run(ctx); err != nil {
			t.Error(err)
		}
	})
	stop = func() { cancel(); done.Wait() }
	t.Cleanup(stop)
	return stop
}
