// Package runner claims tries from a server, runs them and reports what became of them.
package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/runner/action"
	"github.com/freshet-dev/freshet/runner/airflow"
	"github.com/freshet-dev/freshet/runner/confine"
	"github.com/freshet-dev/freshet/runner/outage"
)

// Server is the runner's whole view of Freshet.
//
// An error with a method Code() string, whose code is not empty, UNAVAILABLE or INTERNAL, is a refusal.
// Any other is an outage, through which tasks keep running.
type Server interface {
	Heartbeat(ctx context.Context, beat api.Heartbeat) (*api.Lease, error)
	ClaimTries(ctx context.Context, claim api.Claim) ([]*api.Work, error)
	ReportTries(ctx context.Context, reports []*api.Report) ([]*api.Receipt, error)
	// Orders returns a channel that closes when the stream breaks.
	Orders(ctx context.Context, runner string) (<-chan *api.Order, error)
	action.Reader
}

// Executor runs tries somewhere that outlives the runner. Its tries stay QUEUED until it says that they have started,
// and a runner that stops leaves them for its next boot to adopt.
type Executor interface {
	Name() string
	// Open returns the tries that an earlier boot of the named runner left. Whatever it starts ends with ctx,
	// and wait returns once it has.
	Open(ctx context.Context, runner string) (adopted []*api.Work, wait func(), err error)
	// Execute starts a try, or takes up an adopted one, and follows it to its end.
	// If ctx ends with action.ErrInterrupted, it leaves the try running and returns nil.
	Execute(ctx context.Context, host *action.Host, work *api.Work, out action.Output, started func()) *api.Result
	// Forget removes what is left of a try, once the server has its result or has refused it.
	Forget(work *api.Work)
}

// DefaultSlots is the default of Config.Slots.
const DefaultSlots = 32

// These keep the end of a stop short even when the server is away.
const (
	lastReports   = 2 * time.Second
	lastHeartbeat = time.Second
)

// Config is a runner's settings. Its zero value works.
type Config struct {
	// Name identifies the runner across restarts, so no two may share one. The default is the host's name and the
	// process ID, or the host's name alone with an Executor, whose tries the next boot must find.
	Name  string
	Slots int
	// Queues limits the runner to tasks of these queues; none is all.
	Queues []string
	// ServerURL is given to tasks as FRESHET_SERVER.
	ServerURL string
	// Drain is how long running tasks get to finish in a clean stop. A negative one gives them no time,
	// and zero gives a little to those that would run again and much to the rest.
	Drain time.Duration
	// Hurry, if it closes, ends the drain.
	Hurry <-chan struct{}
	// Executor is nil to run tasks on this machine.
	Executor Executor
	// Confine, if set, runs the tries that the server marks as confined. Only its own runner sees that mark.
	Confine *confine.Policy
	// Environ is the runner's environment; nil is this process's.
	Environ []string
	// Secrets are the server's own, such as its database URL. No variable that holds one reaches a task, whatever its name.
	Secrets []string
	// AwaitFiles, if set, returns when the files that a try needs are here.
	AwaitFiles func(context.Context, *api.Work)
	// Env, if set, adds NAME=value pairs to a try's environment.
	Env    func(*api.Work) []string
	Logger zerolog.Logger
}

// Runner runs tries. It can be run once.
type Runner struct {
	server Server
	config Config
	boot   string
	log    zerolog.Logger
	host   *action.Host
	tasks  sync.WaitGroup

	claimDue, reportDue, beatDue bell
	claimAgain, reportAgain      bell // cut short a pause

	mu       sync.Mutex
	held     map[api.TryRef]*try // every try whose result has not been acknowledged
	running  int
	news     []*try // those with something to report, oldest first
	draining bool
}

// bell wakes one loop. Rings that arrive while it is busy count as one.
type bell chan struct{}

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// New returns a runner that has not yet spoken to its server.
func New(server Server, config Config) *Runner {
	if config.Name == "" {
		hostname, _ := os.Hostname()
		config.Name = cmp.Or(hostname, "runner")
		if config.Executor == nil {
			config.Name += "-" + strconv.Itoa(os.Getpid())
		}
	}
	config.Slots = cmp.Or(config.Slots, DefaultSlots)
	return &Runner{
		server: server, config: config, boot: rand.Text(), host: newHost(server, config),
		log:      config.Logger.With().Str("runner", config.Name).Logger(),
		claimDue: make(bell, 1), reportDue: make(bell, 1), beatDue: make(bell, 1),
		claimAgain: make(bell, 1), reportAgain: make(bell, 1),
		held: map[api.TryRef]*try{},
	}
}

// newHost returns the place where a runner with this config runs its tries.
func newHost(server action.Reader, config Config) *action.Host {
	environ := config.Environ
	if environ == nil {
		environ = os.Environ()
	}
	host := action.NewHost(server, environ)
	host.Withhold(config.Secrets)
	host.ServerURL, host.ExtraEnv, host.Airflow = config.ServerURL, config.Env, &airflow.Action{LongLived: true}
	return host
}

// Run works until ctx ends, and then stops cleanly. It returns an error if the server refuses the runner.
func (r *Runner) Run(ctx context.Context) error {
	if r.config.Slots < 0 {
		return fmt.Errorf("a runner needs at least one slot, not %d", r.config.Slots)
	}
	defer r.host.Close()
	// Reports and heartbeats go on through the drain.
	life, endLife := context.WithCancel(context.WithoutCancel(ctx))
	defer endLife()

	if r.config.Executor != nil {
		starting := context.AfterFunc(ctx, endLife)
		adopted, wait, err := r.config.Executor.Open(life, r.config.Name)
		starting()
		if err != nil {
			return fmt.Errorf("start the %s executor: %w", r.config.Executor.Name(), err)
		}
		defer wait()
		defer endLife()
		r.start(ctx, adopted)
	}
	lease, err := outage.Retry(ctx, r.heartbeat, func(err error) { r.log.Warn().Err(err).Msg("waiting for the server") })
	if err != nil {
		r.interrupt()
		if ctx.Err() != nil {
			return nil
		}
		return refusedRunner(err)
	}
	r.log.Debug().Int("slots", r.config.Slots).Msg("runner started")

	claiming, stopClaiming := context.WithCancel(ctx)
	defer stopClaiming()
	var loops sync.WaitGroup
	var refusal error
	refused := make(chan struct{})
	loops.Go(func() {
		refusal = r.keepLease(life, lease)
		if refusal != nil {
			close(refused)
			stopClaiming()
		}
	})
	loops.Go(func() { r.obey(life) })
	tasksOver, reported := make(chan struct{}), make(chan struct{})
	loops.Go(func() {
		defer close(reported)
		r.report(life, tasksOver)
	})

	r.claim(claiming)

	r.drain(refused)
	close(tasksOver)
	outage.Sleep(life, lastReports, reported)
	endLife()
	loops.Wait()
	if refusal != nil {
		return refusedRunner(refusal)
	}
	r.leave(context.WithoutCancel(ctx))
	return nil
}

func refusedRunner(err error) error { return fmt.Errorf("the server refused this runner: %w", err) }

// leave sends the last heartbeat. Tries that an executor still runs keep their lease, for the next boot to adopt.
func (r *Runner) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lastHeartbeat)
	defer cancel()
	beat := r.describe()
	beat.Gone = r.config.Executor == nil || len(beat.Tries) == 0
	if _, err := r.server.Heartbeat(ctx, beat); err != nil {
		r.log.Warn().Err(err).Int("unreported", len(beat.Tries)).Msg("stopped without telling the server")
	}
}
