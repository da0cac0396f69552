package servertest

import "github.com/freshet-dev/freshet/internal/api"

// StepsSince counts the steps that large operations have taken since a position in the feed, leaving out the last of each.
func (s *Server) StepsSince(position int) (steps int) {
	s.T.Helper()
	for position < s.State.Feed.Head() {
		events, _, err := s.State.Feed.Read(s.T.Context(), position)
		if err != nil {
			s.T.Fatal(err)
		}
		for _, e := range events {
			if e.State == api.OperationSetting && e.Message == "under way" {
				steps++
			}
		}
		position += len(events)
	}
	return steps
}
