package airflow

import (
	"context"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/freshet-dev/freshet/runner/warm"
)

// Forking Airflow is a third of what a short task costs, so while one task runs the process of the next is forked.

// spareLife is short, since a spare is not replaced when what its parent loaded changes.
const spareLife = time.Second

// fresh is a process that waits for its work.
type fresh struct {
	*warm.Child
	channel *net.UnixConn
	log     lateWriter
}

// lateWriter drops what is written before it has a writer.
type lateWriter struct{ to atomic.Pointer[io.Writer] }

func (l *lateWriter) set(to io.Writer) { l.to.Store(&to) }

func (l *lateWriter) Write(data []byte) (int, error) {
	if to := l.to.Load(); to != nil {
		return (*to).Write(data)
	}
	return len(data), nil
}

// spare is the offer of one process, for the next task of the same program and file.
type spare struct {
	mu      sync.Mutex
	key     string
	offer   chan *fresh // nil while none is being made or kept
	running sync.WaitGroup
}

// processFor returns the spare if that fits, and otherwise forks.
func (a *Action) processFor(ctx context.Context, program *warm.Program, file string) (p *fresh, err error) {
	key := program.Key() + file
	p = a.spare.take(key)
	if p == nil {
		p, err = a.start(ctx, program, file)
	}
	if err == nil && a.LongLived {
		a.spare.keep(key, func(ctx context.Context) (*fresh, error) { return a.start(ctx, program, file) })
	}
	return p, err
}

func (a *Action) start(ctx context.Context, program *warm.Program, file string) (*fresh, error) {
	channel, theirs, err := warm.SocketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	p := &fresh{channel: channel}
	if p.Child, err = a.parents().Start(ctx, program, &warm.Task{Hint: file, Stdout: &p.log, Files: []*os.File{theirs}}); err != nil {
		channel.Close()
		return nil, err
	}
	return p, nil
}

func (s *spare) take(key string) (p *fresh) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.key != key {
		return nil
	}
	select {
	case p = <-s.offer:
		s.offer = nil
	default:
	}
	return p
}

// keep makes a spare, unless there is one.
func (s *spare) keep(key string, start func(context.Context) (*fresh, error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.offer != nil {
		return
	}
	offer := make(chan *fresh)
	s.key, s.offer = key, offer
	s.running.Go(func() {
		life, end := context.WithTimeout(context.Background(), spareLife)
		defer end()
		p, err := start(life) // the task that needs it meets the same error
		if err == nil {
			select {
			case offer <- p:
				return
			case <-life.Done():
			}
			_, _ = p.Wait(life, func() warm.Stop { return warm.Stop{Signal: syscall.SIGKILL} })
			p.channel.Close()
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.offer = nil
	})
}
