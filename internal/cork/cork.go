// Package cork sends several writes to a connection as one. net/http makes three system calls of each large chunk, and a
// WebSocket one of each message; with many subscribers those are most of the server's work.
package cork

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"sync"
)

// Listener gives out connections that can be corked.
type Listener struct{ *net.TCPListener }

// Accept waits for the next connection.
func (l Listener) Accept() (net.Conn, error) {
	accepted, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	return &conn{TCPConn: accepted}, nil
}

type conn struct {
	*net.TCPConn
	mu   sync.Mutex
	held *bytes.Buffer // nil unless it is corked
}

// maxHeld bounds the buffers, which are kept. Past it there are no system calls to save.
const maxHeld = 256 << 10

func (c *conn) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held != nil {
		if c.held.Len()+len(data) <= maxHeld {
			return c.held.Write(data)
		}
		if err := c.release(); err != nil {
			return 0, err
		}
	}
	return c.TCPConn.Write(data)
}

// release sends what is held. Its writers were told that it had gone, so if that fails nothing may follow.
func (c *conn) release() error {
	_, err := c.held.WriteTo(c.TCPConn)
	if err != nil {
		_ = c.Close()
	}
	return err
}

type connKey struct{}

// ConnContext is for the field of http.Server with that name.
func ConnContext(ctx context.Context, c net.Conn) context.Context {
	if secured, ok := c.(*tls.Conn); ok {
		c = secured.NetConn()
	}
	return context.WithValue(ctx, connKey{}, c)
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// For returns a function that holds back what write sends on a request's connection, and then sends it all.
// It is for one goroutine at a time. Under HTTP/2, where requests share a connection, it holds nothing back.
func For(request *http.Request) func(write func() error) error {
	c, ok := request.Context().Value(connKey{}).(*conn)
	if !ok || request.ProtoMajor > 1 {
		return func(write func() error) error { return write() }
	}
	return func(write func() error) error {
		held := buffers.Get().(*bytes.Buffer)
		defer buffers.Put(held)
		held.Reset()
		c.mu.Lock()
		c.held = held
		c.mu.Unlock()

		err := write()

		c.mu.Lock()
		defer c.mu.Unlock()
		err = errors.Join(err, c.release())
		c.held = nil
		return err
	}
}
