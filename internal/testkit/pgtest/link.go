package pgtest

import (
	"bytes"
	"net"
	"net/url"
	"sync/atomic"
	"testing"
	"time"
)

// Link is a relay on loopback that stands for the network between a server and its database.
type Link struct {
	URL string // of the database, through it

	delay atomic.Int64
	era   atomic.Int64 // a connection hears nothing once this has moved on
	down  atomic.Bool
	cut   atomic.Pointer[string]
}

// NewLink starts a relay to the database at a URL, which ends with the test.
func NewLink(t testing.TB, database string) *Link {
	t.Helper()
	address, err := url.Parse(database)
	Check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	target := address.Host
	address.Host = listener.Addr().String()
	l := &Link{URL: address.String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", target)
			if err != nil {
				_ = client.Close()
				continue
			}
			cut := new(atomic.Bool)
			go l.relay(client, server, true, cut)
			go l.relay(server, client, false, cut)
		}
	}()
	return l
}

// Delay adds a time to each round trip.
func (l *Link) Delay(by time.Duration) { l.delay.Store(int64(by)) }

// GoSilent has every connection hear nothing more, and new ones too until Return.
func (l *Link) GoSilent() {
	l.down.Store(true)
	l.era.Add(1)
}

// CutAfter has the next request that holds some text be carried out, and its client be cut off in place of the reply.
func (l *Link) CutAfter(text string) { l.cut.Store(&text) }

// Return lets new connections through.
func (l *Link) Return() { l.down.Store(false) }

func (l *Link) relay(from, to net.Conn, requests bool, cut *atomic.Bool) {
	type packet struct {
		data []byte
		due  time.Time
	}
	underWay, era, lost := make(chan packet, 1024), l.era.Load(), l.down.Load()
	go func() {
		defer to.Close()
		for p := range underWay {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data) // the other direction sees a failure
		}
	}()
	defer close(underWay)
	for buffer := make([]byte, 256<<10); ; {
		n, err := from.Read(buffer)
		if err != nil || !requests && cut.Load() {
			return
		}
		if text := l.cut.Load(); requests && text != nil && bytes.Contains(buffer[:n], []byte(*text)) {
			cut.Store(l.cut.CompareAndSwap(text, nil))
		}
		p := packet{data: append([]byte(nil), buffer[:n]...)}
		if requests {
			p.due = time.Now().Add(time.Duration(l.delay.Load()))
		}
		if !lost && era == l.era.Load() {
			underWay <- p
		}
	}
}
