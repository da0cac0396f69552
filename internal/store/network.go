package store

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	probeEvery = time.Second
	// After this long with no answer the database counts as silent, and after as long again its connections are cut.
	silenceLimit = 2500 * time.Millisecond
	// replyLimit is for a connection that goes silent while the others work.
	replyLimit = statementLimit + 5*time.Second
)

// network dials PostgreSQL, and notices when it goes silent, as in a failover. A context cannot help there: it only sends a
// cancel, and waits on. So a probe keeps asking, and once it gets no answer every socket is closed, and the next use dials anew.
type network struct {
	silent atomic.Bool
	stop   func()

	mu      sync.Mutex
	sockets map[*socket]struct{}
}

func watchNetwork(a address) *network {
	ctx, cancel := context.WithCancel(context.Background())
	n, done := &network{sockets: map[*socket]struct{}{}}, make(chan struct{})
	n.stop = func() {
		cancel()
		n.cut()
		<-done
	}
	go func() {
		defer close(done)
		db := a.open(n, nil)
		defer db.Close()
		for ctx.Err() == nil {
			n.probe(func() error {
				_, err := db.ExecContext(ctx, "SELECT 1")
				return err
			})
			select {
			case <-time.After(probeEvery):
			case <-ctx.Done():
			}
		}
	}()
	return n
}

func (n *network) probe(ask func() error) {
	answer := make(chan error, 1)
	go func() { answer <- ask() }()
	// Each wait starts when the last has ended, so a server that was only frozen does not find both over at once.
	for waits := 0; ; waits++ {
		select {
		case err := <-answer:
			n.silent.Store(err != nil && n.silent.Load())
			return
		case <-time.After(silenceLimit):
			n.silent.Store(true)
			if waits%2 == 1 {
				n.cut()
			}
		}
	}
}

func (n *network) cut() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for s := range n.sockets {
		_ = s.Conn.Close()
	}
	clear(n.sockets)
}

// Dial and DialTimeout make a pq.Dialer, though lib/pq calls only DialContext.
func (n *network) Dial(kind, address string) (net.Conn, error) {
	return n.DialTimeout(kind, address, connectLimit)
}

func (n *network) DialTimeout(kind, address string, limit time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return n.DialContext(ctx, kind, address)
}

func (n *network) DialContext(ctx context.Context, kind, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, kind, address)
	if err != nil {
		return nil, err
	}
	s := &socket{Conn: conn, network: n}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.sockets[s] = struct{}{}
	return s, nil
}

// socket gives the database replyLimit for each piece of a reply, unless lib/pq has set a deadline of its own.
type socket struct {
	net.Conn
	network *network
	limited atomic.Bool
}

func (s *socket) SetDeadline(at time.Time) error {
	s.limited.Store(!at.IsZero())
	return s.Conn.SetDeadline(at)
}

func (s *socket) Read(into []byte) (int, error) {
	if !s.limited.Load() {
		_ = s.SetReadDeadline(time.Now().Add(replyLimit)) // it fails only on a closed socket, and so will the read
	}
	return s.Conn.Read(into)
}

func (s *socket) Close() error {
	s.network.mu.Lock()
	delete(s.network.sockets, s)
	s.network.mu.Unlock()
	return s.Conn.Close()
}

// Silent reports whether the database has stopped answering.
func (s *Store) Silent() bool { return s.network != nil && s.network.silent.Load() }
