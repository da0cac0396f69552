package bench

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// BenchmarkForEach registers 10,000 DAGs from one for_each, and the same from 10,000 documents, each in a new store.
func BenchmarkForEach(b *testing.B) {
	const document = `name: sales_REGION
schedule: "0 2 * * *"
tags: [sales, "REGION"]
default_args: {retries: 2}
tasks:
  - {name: extract, bash: "./extract REGION {{ ds }}"}
  - {name: load, upstream: [extract], python: {callable: "jobs:load", args: ["REGION"]}}
  - {name: publish, upstream: [load], outlets: ["s3://lake/REGION"]}
`
	var written, entries strings.Builder
	for i := range 10_000 {
		fmt.Fprint(&written, "---\n", strings.ReplaceAll(document, "REGION", fmt.Sprint("r", i)))
		fmt.Fprintf(&entries, "  - {region: r%d}\n", i)
	}
	sources := []string{strings.ReplaceAll(document, "REGION", "{{ each.region }}") + "for_each:\n" + entries.String(), written.String()}
	cpu := func() time.Duration {
		var usage syscall.Rusage
		pgtest.Check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	var wall, busy [2]time.Duration
	for range 3 {
		for i, source := range sources {
			s, before := servertest.Start(b, ""), cpu()
			wall[i] += timed(func() { s.Apply(source) })
			busy[i] += cpu() - before
			s.Stop()
		}
	}
	report(b, wall[0].Seconds()/3, "s")
	report(b, ratio(wall[0], wall[1]), "×documents")
	report(b, ratio(busy[0], busy[1]), "×cpu")
}
