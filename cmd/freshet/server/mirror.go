package server

import (
	"context"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dagfiles"
)

type watchFunc = func(context.Context, string, dagfiles.Options, func([]dagfiles.File) bool)

// startMirror follows the DAG folder's bucket, if it has one. It returns watch and the runner's hook, which both wait for the files:
// to read a copy that is still empty or old would deactivate DAGs.
func (s *Server) startMirror(watch watchFunc) (watchFunc, func(context.Context, *api.Work)) {
	mirror := s.config.Mirror
	if mirror == nil {
		return watch, nil
	}
	if watch == nil {
		watch = dagfiles.Watch
	}
	s.start("mirror", mirror.Run)
	return func(ctx context.Context, folder string, options dagfiles.Options, changed func([]dagfiles.File) bool) {
		select {
		case <-mirror.Ready():
			watch(ctx, folder, options, changed)
		case <-ctx.Done():
		}
	}, mirror.AwaitFiles
}
