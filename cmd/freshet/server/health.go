package server

import (
	"io"
	"net/http"
	"time"

	"github.com/freshet-dev/freshet/internal/metrics"
)

// readyLimit is how long the database gets to answer a readiness probe.
const readyLimit = 2 * time.Second

// readiness tells a load balancer whether to send requests here. It needs no token, so it gives no detail.
func (s *Server) readiness() http.Handler {
	const away = "the database is not available"
	return http.TimeoutHandler(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		// A drain may take an hour. Replicas take the requests meanwhile, but a server on SQLite has none.
		if s.stopping.Load() || s.draining.Load() && s.State.Store.Shared() {
			http.Error(w, "the server is stopping", http.StatusServiceUnavailable)
		} else if s.State.Store.Silent() {
			http.Error(w, away, http.StatusServiceUnavailable)
		} else if _, err := s.State.Store.Head(request.Context()); err != nil || s.State.Feed.Life().Err() != nil {
			http.Error(w, away, http.StatusServiceUnavailable)
		} else {
			_, _ = io.WriteString(w, "ok\n")
		}
	}), readyLimit, away+"\n")
}

// serveMetrics answers a caller that may view all DAGs.
func (s *Server) serveMetrics(w http.ResponseWriter, request *http.Request) {
	var report []byte
	ctx, err := s.access.AuthenticateRequest(request)
	if err == nil {
		report, err = s.metrics.Report(ctx)
	}
	if err != nil {
		s.access.Refuse(w, err)
		return
	}
	w.Header().Set("Content-Type", metrics.ContentType)
	_, _ = w.Write(report)
}
