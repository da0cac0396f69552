package bench

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

const (
	subscribers    = 1000
	watchedRounds  = 15
	eventsPerRound = 3 + 3*100
)

// BenchmarkSubscribers runs the chain while 1,000 clients, in another process on this machine, follow its events.
func BenchmarkSubscribers(b *testing.B) {
	for _, transport := range []string{"sse", "websocket"} {
		b.Run(transport, func(b *testing.B) {
			each(b, func(b *testing.B, s *servertest.Server) {
				chain := workloads["chain"]
				register(s, chain...)
				alone := median(watchedRounds, func() time.Duration { return round(s, chain...) })

				clients := exec.CommandContext(b.Context(), os.Args[0], subscribeCommand, transport, s.Base, s.Token)
				clients.Stderr = os.Stderr
				output, err := clients.StdoutPipe()
				pgtest.Check(b, err)
				pgtest.Check(b, clients.Start())
				said := bufio.NewReader(output)
				_, err = fmt.Fscanf(said, "ready\n")
				pgtest.Check(b, err)

				watched := median(watchedRounds, func() time.Duration { return round(s, chain...) })
				var p99 time.Duration
				_, err = fmt.Fscan(said, &p99)
				pgtest.Check(b, err)
				pgtest.Check(b, clients.Wait())
				report(b, ratio(watched, alone), "×time")
				report(b, ms(p99), "ms/p99")
			})
		})
	}
}
