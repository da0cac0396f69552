// Package remote is a server as a runner on another machine sees it: the resolvers' own signatures, over HTTP.
package remote

//go:generate go tool genqlient

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/internal/api"
)

// lookAgain is how long a waiting claim trusts the orders, which a proxy that buffers streams would hold back.
const lookAgain = 5 * time.Second

// Server is a runner.Server. It serves one runner.
type Server struct {
	client *client.Client
	work   chan struct{} // holds a value if an order has called to work since the last claim began
}

// New returns the server at a URL. It makes no request.
func New(url, token string) *Server {
	c := client.New(url, token)
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 64 // every slot may be reading an XCom
	c.HTTP.Transport = transport
	return &Server{client: c, work: make(chan struct{}, 1)}
}

// Heartbeat renews the runner's lease.
func (s *Server) Heartbeat(ctx context.Context, beat api.Heartbeat) (*api.Lease, error) {
	answer, err := heartbeat(ctx, s.client, beat)
	return answer.Heartbeat, err
}

// ClaimTries takes work. A claim that waits does so here: on the server it could be filled after its runner had gone.
func (s *Server) ClaimTries(ctx context.Context, claim api.Claim) ([]*api.Work, error) {
	wait := claim.Wait
	claim.Wait = false
	for {
		select {
		case <-s.work:
		default:
		}
		answer, err := claimTries(ctx, s.client, claim)
		if err != nil {
			return nil, err
		}
		for _, work := range answer.ClaimTries {
			absent(&work.Conf, &work.Params, &work.Item, &work.Resume)
			for i := range work.Updates {
				absent(&work.Updates[i].Details)
			}
		}
		if len(answer.ClaimTries) > 0 || !wait {
			return answer.ClaimTries, nil
		}
		select {
		case <-s.work:
		case <-time.After(lookAgain):
		case <-ctx.Done():
			return nil, nil
		}
	}
}

// Orders returns a channel that closes when the stream breaks.
func (s *Server) Orders(ctx context.Context, runner string) (<-chan *api.Order, error) {
	stream, err := client.Subscribe[ordersResponse](ctx, s.client, orders_Operation, &__ordersInput{Runner: runner})
	if err != nil {
		return nil, err
	}
	out := make(chan *api.Order)
	go func() {
		defer close(out)
		defer stream.Close()
		for {
			message, err := stream.Next()
			if err != nil || message.Orders == nil {
				return
			}
			if message.Orders.Work {
				select {
				case s.work <- struct{}{}:
				default:
				}
			}
			select {
			case out <- message.Orders:
			case <-ctx.Done():
				return
			}
		}
	}()
	return out, nil
}

// ReadXCom reads an XCom for a try.
func (s *Server) ReadXCom(ctx context.Context, try api.TryRef, query api.XComQuery) (*api.Value, error) {
	answer, err := readXCom(ctx, s.client, try, query)
	return answer.ReadXCom, err
}

// ReadVariable reads a variable for a try.
func (s *Server) ReadVariable(ctx context.Context, try api.TryRef, name string) (*api.Value, error) {
	answer, err := readVariable(ctx, s.client, try, name)
	return answer.ReadVariable, err
}

// ReadConnection reads a connection for a try. It returns nil if there is none.
func (s *Server) ReadConnection(ctx context.Context, try api.TryRef, name string) (*api.Connection, error) {
	answer, err := readConnection(ctx, s.client, try, name)
	if answer.ReadConnection != nil {
		absent(&answer.ReadConnection.Extra)
	}
	return answer.ReadConnection, err
}

// ReadHistory answers a try's question about runs and the like.
func (s *Server) ReadHistory(ctx context.Context, try api.TryRef, query api.HistoryQuery) (*api.History, error) {
	answer, err := readHistory(ctx, s.client, try, query)
	return answer.ReadHistory, err
}

// WriteVariable sets or deletes a variable for a try.
func (s *Server) WriteVariable(ctx context.Context, try api.TryRef, write api.VariableWrite) (bool, error) {
	answer, err := writeVariable(ctx, s.client, try, write)
	return answer.WriteVariable, err
}

// StartRun starts a run for a try.
func (s *Server) StartRun(ctx context.Context, try api.TryRef, request api.RunRequest) (*api.StartedRun, error) {
	answer, err := startRun(ctx, s.client, try, request)
	return answer.StartRun, err
}

// absent makes nil again what was nil on the server, and so null on the wire.
func absent(values ...*json.RawMessage) {
	for _, value := range values {
		if string(*value) == "null" {
			*value = nil
		}
	}
}
