package runner

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
)

func TestNewsGoesOnceInOrderAndNeverAfterTheResult(t *testing.T) {
	t.Parallel()
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		one := &try{work: &api.Work{}, log: newLogBuffer(0), result: &api.Result{Error: "failed"}}
		const count = 30
		for i := range count {
			one.news = append(one.news, api.News{Check: &api.Check{Name: fmt.Sprint(i), Message: strings.Repeat("x", random.IntN(3000))}})
		}
		sent := 0
		for round := 0; !one.done; round++ {
			if round > 100*count {
				t.Fatalf("seed %d: only %d items were sent", seed, sent)
			}
			room, alone := reportOverhead+random.IntN(4000), random.IntN(2) == 0
			report, size, _ := one.take(room, alone)
			if size > room && (!alone || len(report.News) > 1) {
				t.Fatalf("seed %d: %d bytes went in a room of %d", seed, size, room)
			}
			for _, news := range report.News {
				if news.Check.Name != fmt.Sprint(sent) {
					t.Fatalf("seed %d: item %s came in place %d", seed, news.Check.Name, sent)
				}
				sent++
			}
		}
		if sent != count {
			t.Fatalf("seed %d: the result came after %d items", seed, sent)
		}
	}
}
