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
	var lastFailure string
	s.Watch(ctx, s.Folder, options, func(found []dagfiles.File) bool {
		defer s.settle()
		notes, err := s.syncFolder(ctx, found)
		if err == nil {
			logged, lastFailure = s.logNotes(notes, logged), ""
			return true
		}
		if ctx.Err() == nil && err.Error() != lastFailure {
			s.Logger.Error().Err(err).Msg("cannot register the DAG folder")
		}
		lastFailure = err.Error()
		// A refusal stands until the files change, but a fault of the server's may pass.
		return api.CodeOf(err) != ""
	})
}

func (s *Scheduler) syncFolder(ctx context.Context, found []dagfiles.File) ([]*api.FileNote, error) {
	files := make([]*api.DagFile, len(found))
	for i, file := range found {
		files[i] = &api.DagFile{Path: file.Path, Source: string(file.Source), Pending: file.Pending, Values: file.Values}
		if file.Err != nil {
			files[i].Error = file.Err.Error()
		}
	}
	notes, err := s.server.SyncDagFolder(ctx, files)
	for api.CodeOf(err) == api.Unavailable && pause(ctx) {
		notes, err = s.server.SyncDagFolder(ctx, files)
	}
	for _, file := range found {
		for _, warning := range file.Warnings {
			notes = append(notes, &api.FileNote{Path: file.Path, Message: warning})
		}
	}
	return notes, err
}

// logNotes logs the notes that are not among those already logged, and returns all of them.
func (s *Scheduler) logNotes(notes []*api.FileNote, logged map[api.FileNote]bool) map[api.FileNote]bool {
	current := map[api.FileNote]bool{}
	for _, note := range notes {
		current[*note] = true
		switch {
		case logged[*note]:
		case note.Refused:
			s.Logger.Error().Str("file", note.Path).Msg(note.Message)
		default:
			s.Logger.Warn().Str("file", note.Path).Msg(note.Message)
		}
	}
	return current
}
