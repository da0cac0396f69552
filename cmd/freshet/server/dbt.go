package server

import (
	"context"
	"time"

	"github.com/freshet-dev/freshet/scheduler"
)

// followingDbtProjects is the chore that takes lineage from the manifests of dbt projects as they change.
func (s *Server) followingDbtProjects() scheduler.Chore {
	return scheduler.Chore{Name: "reading the manifests of dbt projects", Every: 5 * time.Second, Do: func(ctx context.Context) error {
		unread, err := s.Resolver.Local().FollowDbtProjects(ctx)
		for _, one := range unread {
			s.config.Logger.Warn().Str("dag", one.Dag).Msg(one.Message)
		}
		return err
	}}
}
