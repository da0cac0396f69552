package servertest

import (
	"flag"
	"runtime/debug"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

// Main is the TestMain of a package whose tests start servers. Their heaps are small and short-lived, so it collects
// garbage less often than Go would, unless benchmarks are to run.
func Main(m *testing.M) {
	flag.Parse()
	if flag.Lookup("test.bench").Value.String() == "" {
		debug.SetGCPercent(400)
	}
	pgtest.Main(m)
}

// Slow leaves a test out of go test -short. It is for one that takes seconds by its nature: it fills one of the server's
// limits, walks the whole schema, or outlasts a real lease.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("it is slow, so -short leaves it out")
	}
}
