// Package server wires the store, the API, the scheduler and a local runner into one running server.
//
// It holds no rule of its own: it decides only what is started, and in which order it is stopped.
package server

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/rs/zerolog"

	"github.com/freshet-dev/freshet/graph"
	"github.com/freshet-dev/freshet/internal/access"
	"github.com/freshet-dev/freshet/internal/airflowimport"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/cork"
	"github.com/freshet-dev/freshet/internal/dagfiles"
	"github.com/freshet-dev/freshet/internal/dagmirror"
	"github.com/freshet-dev/freshet/internal/deadlines"
	"github.com/freshet-dev/freshet/internal/delivery"
	"github.com/freshet-dev/freshet/internal/metrics"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/internal/retention"
	"github.com/freshet-dev/freshet/internal/secret"
	"github.com/freshet-dev/freshet/internal/state"
	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/runner"
	"github.com/freshet-dev/freshet/runner/action"
	"github.com/freshet-dev/freshet/scheduler"
)

// Files in the data folder, beside the database.
const (
	TokenFile = "admin-token"
	KeyFile   = "secret-key"
)

// folderTimeout is how long a server that starts waits for its DAG folder before it serves anyway.
const folderTimeout = 10 * time.Second

// Config is a server's settings.
type Config struct {
	Listen      string
	Data        string            // the folder for the SQLite database and the generated secrets
	Database    string            // a postgres:// URL, instead of SQLite
	Dags        string            // a folder of DAG files to follow
	Mirror      *dagmirror.Mirror // if set, it fills Dags from a bucket
	Files       dagfiles.Options
	Python      string   // the interpreter that has Airflow, if that folder has Airflow's files
	Slots       int      // of the local runner; 0 for none
	Queues      []string // that the local runner serves; none is all
	Drain       time.Duration
	Hurry       <-chan struct{} // ends the drain
	AdminToken  string          // generated if empty
	SecretKeys  []string        // a rotation moves to the first, and all decrypt; generated if empty
	PublicURL   string          // where people reach it, if not at Listen
	TLS         TLS
	OIDC        access.OIDC
	RunnerLease time.Duration
	Lineage     delivery.Lineage
	Keep        retention.Policy
	NoSchedules bool            // no schedule makes a run, for freshet test
	Clock       clockwork.Clock // the real one by default
	Logger      zerolog.Logger

	// What the local runner allows the tasks of authors who are not admins.
	ConfinedRead, ConfinedWrite []string
	TrustAuthors                bool

	AirflowStartPaused bool // a new DAG in Airflow's files starts paused, even where it would not in Airflow
}

// Server is a running server.
type Server struct {
	URL        string
	AdminToken string
	State      *state.State
	Resolver   *graph.Resolver

	config     Config
	subPath    string   // of the public URL
	closers    []func() // in the order of starting
	stopRunner func()   // nil with no local runner

	access   *access.Access
	metrics  *metrics.Metrics
	draining atomic.Bool
	stopping atomic.Bool
}

// Start opens the store and serves until Stop.
func Start(ctx context.Context, config Config) (_ *Server, err error) {
	if config.Clock == nil {
		config.Clock = clockwork.NewRealClock()
	}
	s := &Server{config: config, AdminToken: config.AdminToken}
	defer func() {
		if err != nil {
			s.Stop()
		}
	}()
	if s.subPath, err = subPath(config.PublicURL); err != nil {
		return nil, err
	}
	confinement, err := config.confinement()
	if err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, config.Data, config.Database)
	if err != nil {
		return nil, err
	}
	s.onStop(func() { _ = db.Close() })
	listener, err := net.Listen("tcp", config.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w: choose another address with --listen", err)
	}
	listener = cork.Listener{TCPListener: listener.(*net.TCPListener)}
	s.onStop(func() { _ = listener.Close() })
	s.URL = "http://" + reachable(listener.Addr().(*net.TCPAddr))
	if config.TLS != (TLS{}) {
		secured, url, err := s.secure(listener)
		if err != nil {
			return nil, err
		}
		listener, s.URL = secured, url
	}

	if err := s.openState(ctx, db); err != nil {
		return nil, err
	}
	name, err := db.ServerName()
	if err != nil {
		return nil, err
	}
	if s.access, err = access.New(s.State, access.Config{AdminToken: s.AdminToken, OIDC: config.OIDC, Clock: config.Clock, Logger: config.Logger}); err != nil {
		return nil, err
	}
	s.Resolver = graph.NewResolver(s.State, s.access, config.Logger)
	s.Resolver.TryConnection = action.TryConnection
	s.metrics = metrics.New(s.State, name)
	s.config.Lineage.Namespace = cmp.Or(config.Lineage.Namespace, openlineage.DefaultNamespace)
	deliveries, err := delivery.New(authz.With(ctx, authz.Root("scheduler")), s.State.Delivery, delivery.Config{Lineage: s.config.Lineage, Clock: config.Clock, Logger: config.Logger})
	if err != nil {
		return nil, err
	}
	watch, awaitFiles := s.startMirror(s.folderWatch())
	local := s.Resolver.Local()
	schedules := scheduler.New(local, scheduler.Config{Name: name, Folder: config.Dags, Files: config.Files, Watch: watch, NoSchedules: config.NoSchedules,
		Chores: s.chores(), Duties: []func(context.Context){deliveries.Run}, Clock: config.Clock, Logger: config.Logger})
	s.start("scheduler", schedules.Run)
	select { // so that the first request finds the DAGs of the folder, as they are now
	case <-schedules.Settled():
	case <-time.After(folderTimeout):
	case <-ctx.Done():
	}
	s.serve(listener)
	if config.Slots > 0 {
		s.stopRunner = s.start("runner", runner.New(local, runner.Config{Name: name, Slots: config.Slots, Queues: config.Queues, Drain: config.Drain, Hurry: config.Hurry,
			ServerURL: s.URL, Env: openlineage.Env(s.config.Lineage.Namespace), Secrets: s.secrets(), Confine: confinement, AwaitFiles: awaitFiles, Logger: config.Logger}).Run)
	}
	return s, nil
}

// Drain stops the local runner, and returns once its tasks have ended. The API and the scheduler go on.
func (s *Server) Drain() {
	s.draining.Store(true)
	if s.stopRunner != nil {
		s.stopRunner()
	}
}

// Stop drains, then ends the API and the scheduler, and closes the store.
func (s *Server) Stop() {
	s.Drain()
	s.stopping.Store(true)
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
	s.closers = nil
}

func (s *Server) onStop(closer func()) { s.closers = append(s.closers, closer) }

// start runs a part of the server, as a caller with every permission, until Stop or its own stop.
func (s *Server) start(name string, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(authz.With(context.Background(), authz.Root(name)))
	var done sync.WaitGroup
	done.Go(func() {
		if err := run(ctx); err != nil {
			s.config.Logger.Error().Err(err).Msg("the " + name + " has stopped")
		}
	})
	stop = func() {
		cancel()
		done.Wait()
	}
	s.onStop(stop)
	return stop
}

// folderWatch returns what follows a folder that has Airflow's files, and nil for any other.
func (s *Server) folderWatch() func(context.Context, string, dagfiles.Options, func([]dagfiles.File) bool) {
	if s.config.Python == "" {
		return nil
	}
	settings := func(ctx context.Context) (airflowimport.Settings, error) { return s.Resolver.Local().ReadSettings(ctx) }
	return airflowimport.Reader{Python: s.config.Python, Settings: settings, Secrets: s.secrets(), Followed: s.Resolver.Local().FollowedFiles,
		StartPaused: s.config.AirflowStartPaused}.Watch
}

// chores lists what the leading server does at intervals.
func (s *Server) chores() []scheduler.Chore {
	return []scheduler.Chore{s.raisingRisks(), s.finishingOperations(), s.pruning(), s.followingDbtProjects()}
}

func (s *Server) finishingOperations() scheduler.Chore {
	return scheduler.Chore{Name: "finishing large operations", Every: 5 * time.Second, Do: func(ctx context.Context) error {
		_, err := s.Resolver.Local().FinishOperations(ctx)
		return err
	}}
}

func (s *Server) raisingRisks() scheduler.Chore {
	return scheduler.Chore{Name: "the search for deadlines at risk", Every: deadlines.RiskInterval, Do: func(ctx context.Context) error {
		_, err := s.Resolver.Local().RaiseRisks(ctx)
		return err
	}}
}

func (s *Server) openState(ctx context.Context, db *store.Store) (err error) {
	if s.AdminToken == "" {
		if s.AdminToken, err = secret.Kept(filepath.Join(s.config.Data, TokenFile)); err != nil {
			return fmt.Errorf("keep the admin token: %w", err)
		}
	}
	if len(s.config.SecretKeys) == 0 {
		key, err := secret.Kept(filepath.Join(s.config.Data, KeyFile))
		if err != nil {
			return fmt.Errorf("keep the encryption key: %w", err)
		}
		s.config.SecretKeys = []string{key}
	}
	keys, err := secret.NewKeyring(s.config.SecretKeys...)
	if err != nil {
		return err
	}
	s.State, err = state.Open(ctx, db, state.Config{Keys: keys, PublicURL: strings.TrimRight(cmp.Or(s.config.PublicURL, s.URL), "/"),
		RunnerLease: s.config.RunnerLease, Now: s.config.Clock.Now})
	if err == nil {
		s.onStop(s.State.Close)
	}
	return err
}

// secrets lists what no task may find in its environment.
func (s *Server) secrets() []string {
	return slices.DeleteFunc(append([]string{s.AdminToken, s.config.OIDC.ClientSecret, s.config.Lineage.Key, s.config.Database}, s.config.SecretKeys...), func(text string) bool { return text == "" })
}

// reachable returns an address at which this machine reaches a listener.
func reachable(address *net.TCPAddr) string {
	if address.IP.IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", fmt.Sprint(address.Port))
	}
	return address.String()
}
