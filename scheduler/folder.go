package scheduler

import (
	"context"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dagfiles"
)

// followFolder hands the DAG folder to the server whenever it changes, and logs what is newly wrong with it.
func (s *Scheduler) followFolder(ctx context.Context) {
	defer s.settle()
	options := s.Files
	options.OnError = func(err error) { s.Logger.Warn().Err(err).Msg("cannot read the DAG folder") }
	logged := map[api.FileNote]bool{}
	err := dagfiles.Watch(ctx, s.Folder, options, func(found []dagfiles.File) {
		files := make([]*api.DagFile, len(found))
		for i, file := range found {
			if files[i] = (&api.DagFile{Path: file.Path, Source: string(file.Source)}); file.Err != nil {
				files[i].Error = file.Err.Error()
			}
		}
		notes, err := s.server.SyncDagFolder(ctx, files)
		for api.CodeOf(err) == api.Unavailable && pause(ctx) {
			notes, err = s.server.SyncDagFolder(ctx, files)
		}
		if err != nil && ctx.Err() == nil {
			s.Logger.Error().Err(err).Msg("cannot register the DAG folder")
		}
		current := map[api.FileNote]bool{}
		for _, note := range notes {
			switch current[*note] = true; {
			case logged[*note]:
			case note.Refused:
				s.Logger.Error().Str("file", note.Path).Msg(note.Message)
			default:
				s.Logger.Warn().Str("file", note.Path).Msg(note.Message)
			}
		}
		logged = current
		s.settle()
	})
	if err != nil {
		s.Logger.Error().Err(err).Msg("cannot follow the DAG folder")
	}
}
