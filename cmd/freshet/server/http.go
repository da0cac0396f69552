package server

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/freshet-dev/freshet/dashboard"
	"github.com/freshet-dev/freshet/graph/airflowapi"
	"github.com/freshet-dev/freshet/internal/cork"
)

func (s *Server) routes() http.Handler {
	mux, api := http.NewServeMux(), s.Resolver.NewServer()
	mux.Handle("/graphql", api.Handler())
	mux.Handle("POST /api/v1/lineage", api.LineageHandler(false))
	mux.Handle("POST /api/v1/lineage/batch", api.LineageHandler(true))
	airflow := s.Resolver.AirflowHandler()
	for _, pattern := range airflowapi.Paths {
		mux.Handle(pattern, airflow)
	}
	mux.Handle("/auth/", s.access.Handler())
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.Handle("GET /readyz", s.readiness())
	mux.HandleFunc("GET /metrics", s.serveMetrics)
	mux.Handle("/", dashboard.Handler(s.subPath))
	return underPath(s.subPath, mux)
}

// stopGrace is how long requests that are under way get to finish when the server stops. Streams are cut after it.
const stopGrace = 500 * time.Millisecond

func (s *Server) serve(listener net.Listener) {
	requests, cut := context.WithCancel(context.Background())
	server := &http.Server{
		Handler: s.routes(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return requests },
		ConnContext: cork.ConnContext,
		ErrorLog:    log.New(s.config.Logger, "", 0),
	}
	var done sync.WaitGroup
	done.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.config.Logger.Error().Err(err).Msg("the API has stopped")
		}
	})
	s.onStop(func() {
		grace, cancel := context.WithTimeout(context.Background(), stopGrace)
		defer cancel()
		_ = server.Shutdown(grace)
		_ = server.Close()
		cut()
		done.Wait()
	})
}
