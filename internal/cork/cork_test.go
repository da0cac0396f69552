package cork

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"time"
)

// connect returns both ends of a connection, and what corks the server's.
func connect(t *testing.T) (server, client net.Conn, together func(func() error) error) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if client, err = net.Dial("tcp", listener.Addr().String()); err != nil {
		t.Fatal(err)
	}
	if server, err = (Listener{listener}).Accept(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = server.Close(), client.Close() })
	return server, client, For((&http.Request{ProtoMajor: 1}).WithContext(ConnContext(context.Background(), server)))
}

func write(to io.Writer, text []byte) error {
	_, err := to.Write(text)
	return err
}

// net/http believes that what was held back has been sent. It would go on from the middle of a chunk, and wait for ever.
func TestNothingFollowsAWriteThatFailed(t *testing.T) {
	server, _, together := connect(t)
	_ = server.SetWriteDeadline(time.Now().Add(-time.Second))
	if err := together(func() error { return write(server, []byte("lost")) }); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("got %v, want a timeout", err)
	}
	_ = server.SetWriteDeadline(time.Time{})
	if write(server, []byte("the rest")) == nil {
		t.Error("the connection goes on, with a gap")
	}
}

// A WebSocket's last frame, which says why it is closed, makes the writes after it fail.
func TestWhatWasWrittenBeforeAnErrorIsSent(t *testing.T) {
	server, client, together := connect(t)
	if err := together(func() error { return errors.Join(write(server, []byte("goodbye")), io.ErrClosedPipe) }); !errors.Is(err, io.ErrClosedPipe) {
		t.Fatalf("got %v, want the writer's error", err)
	}
	_ = server.Close()
	if got, err := io.ReadAll(client); string(got) != "goodbye" {
		t.Errorf("the client got %q, %v", got, err)
	}
}

func TestALargeWriteKeepsItsPlaceAndIsNotCopied(t *testing.T) {
	server, client, together := connect(t)
	pieces := [][]byte{[]byte("first"), bytes.Repeat([]byte("x"), 4<<20), []byte("last")}
	go func() {
		defer server.Close()
		_ = together(func() error {
			for _, piece := range pieces {
				if err := write(server, piece); err != nil || server.(*conn).held.Cap() > 1<<20 {
					t.Errorf("%d bytes are held, %v", server.(*conn).held.Cap(), err)
				}
			}
			return nil
		})
	}()
	if got, err := io.ReadAll(client); !bytes.Equal(got, bytes.Join(pieces, nil)) {
		t.Errorf("the client got %d other bytes, %v", len(got), err)
	}
}
