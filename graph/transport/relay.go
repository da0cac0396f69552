package transport

import (
	"context"
	"slices"
	"time"

	"github.com/99designs/gqlgen/graphql"

	"github.com/freshet-dev/freshet/internal/jsontext"
)

const (
	// keepAlive is how often a stream is pinged, so that proxies leave it open and a dead peer is noticed.
	keepAlive    = 15 * time.Second
	writeTimeout = time.Minute
	maxWrite     = 64 << 10 // events that are ready together go out together, up to about this size
)

// relay hands a transport the responses of an operation, each as one line of JSON, until there are no more.
func relay(ctx context.Context, next graphql.ResponseHandler, send func(payloads [][]byte)) {
	var payloads [][]byte
	room, op := maxWrite, operationOf(ctx)
	for response := next(ctx); response != nil; response = next(ctx) {
		if op == nil || op.subscriber == nil || response.Errors != nil {
			payloads = append(payloads, jsontext.Must(response))
		} else {
			payloads, room = append(payloads, payloadOf(response.Data)), room-len(response.Data)
			payloads, room = op.subscriber.takeEncoded(payloads, room)
			if room > 0 && len(op.subscriber.pending) > 0 {
				continue
			}
		}
		send(payloads)
		clear(payloads)
		payloads, room = payloads[:0], maxWrite
	}
}

// payloadOf wraps data that is known to be JSON on one line.
func payloadOf(data []byte) []byte { return slices.Concat([]byte(`{"data":`), data, []byte("}")) }

// pingUntilDone pings until ctx ends.
func pingUntilDone(ctx context.Context, ping func()) {
	for {
		select {
		case <-time.After(keepAlive):
			ping()
		case <-ctx.Done():
			return
		}
	}
}
