package store

import (
	"context"
	"time"

	"github.com/lib/pq"
)

const channel = "freshet"

// Listen calls ring whenever a writer other than origin may have committed events, until ctx ends.
// It is only a doorbell: it rings after a lost connection too. On SQLite it returns at once.
func (s *Store) Listen(ctx context.Context, origin string, ring func()) {
	if !s.Shared() {
		return
	}
	listener := pq.NewDialListener(s.network, s.address.url, 100*time.Millisecond, time.Second, nil)
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	if listener.Listen(channel) != nil { // waits for a connection, and fails once closed
		return
	}
	ring()
	for keepAlive := time.Tick(replyLimit / 3); ; {
		select {
		case notice, open := <-listener.Notify:
			if !open {
				return
			}
			if notice == nil || notice.Extra != origin {
				ring()
			}
		case <-keepAlive:
			go func() { _ = listener.Ping() }() // its reply may wait behind notifications; a failure makes it connect again
		}
	}
}
