package transport

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/99designs/gqlgen/graphql"

	"github.com/freshet-dev/freshet/internal/cork"
)

// eventStream is graphql-sse with distinct connections. Unlike gqlgen's own transport it answers only once the subscription
// is live, so that a client which then acts misses nothing, and it gives up on a client that has stopped reading.
type eventStream struct{}

// frameBuffers are shared, so that the few in use at a time stay in the processor's cache.
var frameBuffers = sync.Pool{New: func() any { return new([]byte) }}

// maxFrameBuffer keeps the memory of one large answer from staying in use for as long as the server is busy.
const maxFrameBuffer = 1 << 20

func (eventStream) Supports(request *http.Request) bool {
	return strings.Contains(request.Header.Get("Accept"), "text/event-stream")
}

func (eventStream) Do(w http.ResponseWriter, request *http.Request, executor graphql.GraphExecutor) {
	operation, errs, ok := prepare(w, request, executor)
	if !ok {
		return
	}
	ctx, cancel := context.WithCancel(request.Context())
	var pinger sync.WaitGroup
	defer pinger.Wait()
	defer cancel()

	var next graphql.ResponseHandler
	if errs != nil {
		next = graphql.OneShot(executor.DispatchError(graphql.WithOperationContext(ctx, operation), errs))
	} else {
		next, ctx = executor.DispatchOperation(ctx, operation)
	}

	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	var writing sync.Mutex
	control, together := http.NewResponseController(w), cork.For(request)
	send := func(frames []byte) {
		writing.Lock()
		defer writing.Unlock()
		_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
		if together(func() error { _, err := w.Write(frames); return errors.Join(err, control.Flush()) }) != nil {
			cancel()
		}
	}
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	ping := func() { send([]byte(":\n\n")) }
	ping()
	pinger.Go(func() { pingUntilDone(ctx, ping) })
	relay(ctx, next, func(payloads [][]byte) {
		frames := frameBuffers.Get().(*[]byte)
		*frames = (*frames)[:0]
		for _, payload := range payloads {
			*frames = append(append(append(*frames, "event: next\ndata: "...), payload...), "\n\n"...)
		}
		send(*frames)
		if cap(*frames) <= maxFrameBuffer {
			frameBuffers.Put(frames)
		}
	})
	if ctx.Err() == nil { // a stream that breaks is resumed by its client, and one that completes is not
		send([]byte("event: complete\ndata:\n\n"))
	}
}
