package server

import (
	"context"
	"time"

	"github.com/freshet-dev/freshet/internal/retention"
	"github.com/freshet-dev/freshet/scheduler"
)

// pruning is the chore that deletes what is older than the server keeps.
func (s *Server) pruning() scheduler.Chore {
	return scheduler.Chore{Name: "deleting old history", Every: time.Hour, Do: func(ctx context.Context) error {
		now, keep := s.config.Clock.Now(), s.config.Keep
		pruned, err := s.Resolver.Local().Prune(ctx, retention.Cutoff(now, keep.Runs), retention.Cutoff(now, keep.Logs),
			retention.Cutoff(now, keep.Events), retention.Cutoff(now, keep.Audit))
		if err == nil && pruned.Warning != "" {
			s.config.Logger.Warn().Msg(pruned.Warning)
		}
		if err == nil && *pruned != (retention.Pruned{Warning: pruned.Warning}) {
			s.config.Logger.Info().Any("deleted", pruned).Msg("deleted old history")
		}
		return err
	}}
}
