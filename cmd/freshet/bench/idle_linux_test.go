package bench

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// BenchmarkIdle starts the binary on a new database, and leaves it alone.
func BenchmarkIdle(b *testing.B) {
	servertest.Binary(b)
	for _, database := range []string{"sqlite", "postgres"} {
		b.Run(database, func(b *testing.B) {
			url := ""
			if database == "postgres" {
				url = pgtest.URL(b)
			}
			p := servertest.NewServer(b, url)
			report(b, timed(func() {
				for p.Start(); p.Running(); time.Sleep(time.Millisecond) {
					if status, _ := p.Get("/readyz"); status == http.StatusOK {
						break
					}
				}
			}).Seconds(), "s/start")
			const span = 20 * time.Second
			time.Sleep(3 * time.Second)
			before := sumOf(b, p.PID(), "task/*/schedstat", "")
			time.Sleep(span)
			report(b, 100*(sumOf(b, p.PID(), "task/*/schedstat", "")-before)/float64(span), "%cpu")
			report(b, sumOf(b, p.PID(), "status", "VmRSS:")/1024, "MiB")
		})
	}
}

// sumOf adds up the number that follows a label, in some of a process's files.
func sumOf(b *testing.B, pid int, pattern, label string) (sum float64) {
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/%s", pid, pattern))
	if len(files) == 0 {
		b.Fatalf("process %d has no %s", pid, pattern)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		pgtest.Check(b, err)
		_, rest, _ := strings.Cut(string(text), label)
		var number float64
		_, err = fmt.Sscan(rest, &number)
		pgtest.Check(b, err)
		sum += number
	}
	return sum
}
