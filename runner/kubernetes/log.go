package kubernetes

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/freshet-dev/freshet/runner/action"
	"github.com/freshet-dev/freshet/runner/outage"
)

const (
	// settleWait is how long a followed log gets to end after its container has.
	settleWait = 10 * time.Second
	// lastReadWait is how long the end of a finished Pod's log is asked for, if its node does not answer.
	lastReadWait = time.Minute
)

// logStream copies a Pod's log across broken connections, each byte once.
// It finds its place again by the timestamp that the kubelet puts before each line.
type logStream struct {
	client *client
	pod    string
	only   string // Stdout or Stderr; empty for both
	out    io.Writer
	ctx    context.Context
	cancel context.CancelFunc // cuts the connection
	settle context.CancelFunc // lets it run out, and makes no other
	ended  chan struct{}

	at     time.Time // of the last line that was passed on
	passed int       // bytes passed on with that timestamp
}

func (e *Executor) streamLog(ctx context.Context, pod string, out io.Writer) *logStream {
	s := &logStream{client: e.client, pod: pod, out: out, ctx: ctx, ended: make(chan struct{})}
	// It outlives a stop order, for the task's last words.
	following, cancel := context.WithCancel(e.life)
	repeating, settle := context.WithCancel(following)
	s.cancel, s.settle = cancel, settle
	go func() {
		defer close(s.ended)
		var backoff outage.Backoff
		for !is(s.read(following, true), http.StatusNotFound) && backoff.Wait(repeating, nil) {
		}
	}()
	return s
}

// finish stops following. With rest set it then reads to the end, since a stream can close early with no error.
func (s *logStream) finish(rest bool) error {
	// Only the open connection can still read a file that the kubelet has rotated away.
	s.settle()
	if !errors.Is(context.Cause(s.ctx), action.ErrInterrupted) {
		outage.Sleep(context.Background(), settleWait, s.ended)
	}
	s.cancel()
	<-s.ended
	if !rest {
		return errors.New("the Pod is gone")
	}
	return s.persist(func(ctx context.Context) error { return s.read(ctx, false) })
}

// persist repeats a read of an ended Pod's log while its node does not answer.
func (s *logStream) persist(read func(context.Context) error) error {
	var backoff outage.Backoff
	for giveUp := time.Now().Add(lastReadWait); ; {
		ctx, cancel := context.WithTimeout(s.ctx, lastReadWait)
		err := read(ctx)
		cancel()
		if err == nil || outage.Refusal(err) != "" || time.Now().After(giveUp) || !backoff.Wait(s.ctx, nil) {
			return err
		}
	}
}

// readStdout copies the standard output alone of a container that has ended, or returns errMixedStreams.
//
// That takes the feature PodLogsQuerySplitStreams. An API server that has it off refuses a request for one stream. One from before 1.32,
// or a node without it, answers with both: the two answers then begin with the same line, at the same nanosecond.
func (e *Executor) readStdout(ctx context.Context, pod string, out io.Writer) error {
	s := &logStream{client: e.client, pod: pod, out: out, ctx: ctx}
	starts := map[string]string{}
	for _, stream := range []string{"Stderr", "Stdout"} {
		s.only = stream
		err := s.persist(func(ctx context.Context) error {
			body, err := s.open(ctx, false)
			if err != nil {
				return err
			}
			defer body.Close()
			start, err := io.ReadAll(io.LimitReader(body, 256))
			starts[stream] = string(start)
			return err
		})
		if is(err, http.StatusUnprocessableEntity) {
			return errMixedStreams
		} else if err != nil {
			return err
		}
	}
	if starts["Stdout"] != "" && starts["Stdout"] == starts["Stderr"] {
		return errMixedStreams
	}
	s.only = "Stdout"
	return s.persist(func(ctx context.Context) error { return s.read(ctx, false) })
}

func (s *logStream) open(ctx context.Context, follow bool) (io.ReadCloser, error) {
	query := url.Values{"container": {taskContainer}, "timestamps": {"true"}}
	if follow {
		query.Set("follow", "true")
	}
	if s.only != "" {
		query.Set("stream", s.only)
	}
	if !s.at.IsZero() {
		query.Set("sinceTime", s.at.UTC().Format(time.RFC3339))
	}
	return s.client.open(ctx, http.MethodGet, pods+"/"+s.pod+"/log", query, nil)
}

func (s *logStream) read(ctx context.Context, follow bool) error {
	body, err := s.open(ctx, follow)
	if err != nil {
		return err
	}
	defer body.Close()
	return s.copy(body)
}

func (s *logStream) copy(body io.Reader) error {
	lines := bufio.NewReaderSize(body, 16<<10)
	// Until the place is found, older lines and the first bytes at its timestamp are repeats.
	place, repeats, seeking := s.at, s.passed, !s.at.IsZero()
	var at time.Time
	for lineStart := true; ; {
		piece, err := lines.ReadSlice('\n')
		ends := err == nil
		if lineStart && len(piece) > 0 {
			stamp, text, found := bytes.Cut(piece, []byte(" "))
			parsed, parseErr := time.Parse(time.RFC3339Nano, string(stamp))
			switch {
			case found && parseErr == nil:
				at, piece = parsed, text
			case err != nil && !errors.Is(err, bufio.ErrBufferFull):
				piece = nil // the connection broke within the timestamp
			}
		}
		lineStart = ends
		seeking = seeking && !at.After(place)
		if seeking && at.Before(place) {
			piece = nil
		} else if seeking {
			skip := min(repeats, len(piece))
			piece, repeats = piece[skip:], repeats-skip
			seeking = repeats > 0
		}
		if len(piece) > 0 {
			if !at.Equal(s.at) {
				s.at, s.passed = at, 0
			}
			s.passed += len(piece)
			_, _ = s.out.Write(piece) // a try's log takes everything
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}
