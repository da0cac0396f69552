package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
	"github.com/freshet-dev/freshet/runner"
)

var workloads = map[string][]document{
	"chain": {line("chain", 100, "true")},
	"wide":  {fan("wide", 1000, "true")},
	"many":  repeated(100, func(i int) document { return line(fmt.Sprint("many", i), 10, "true") }),
	"cascade": repeated(20, func(i int) document {
		d := document{Name: fmt.Sprint("hop", i), Tasks: []task{{Name: "t", Bash: "true", Outlets: []string{fmt.Sprint("hop", i)}}}}
		if i > 0 {
			d.OnDatasets = []string{fmt.Sprint("hop", i-1)}
		}
		return d
	}),
}

// makeRound times make -j on the same graph, with each recipe run by bash.
func makeRound(b *testing.B, dags []document) time.Duration {
	var targets, rules []string
	for _, d := range dags {
		for _, t := range d.Tasks {
			var needs []string
			for _, name := range t.Upstream {
				needs = append(needs, d.Name+"."+name)
			}
			for _, producer := range d.OnDatasets {
				needs = append(needs, producer+".t")
			}
			targets = append(targets, d.Name+"."+t.Name)
			rules = append(rules, fmt.Sprintf("%s.%s: %s\n\t@%s\n", d.Name, t.Name, strings.Join(needs, " "), t.Bash))
		}
	}
	file := filepath.Join(b.TempDir(), "Makefile")
	text := fmt.Sprintf("SHELL := bash\n.PHONY: all %[1]s\nall: %[1]s\n%s", strings.Join(targets, " "), strings.Join(rules, ""))
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		b.Fatal(err)
	}
	return timed(func() {
		if out, err := exec.Command("make", "-r", fmt.Sprint("-j", runner.DefaultSlots), "-f", file).CombinedOutput(); err != nil {
			b.Fatalf("make: %v: %s", err, out)
		}
	})
}

// BenchmarkMake takes turns with make, so that both see the same machine.
func BenchmarkMake(b *testing.B) {
	for _, name := range []string{"chain", "wide", "many", "cascade"} {
		dags := workloads[name]
		b.Run(name, func(b *testing.B) {
			each(b, func(b *testing.B, s *servertest.Server) {
				register(s, dags...)
				var ratios []float64
				own := median(9, func() time.Duration {
					taken := round(s, dags...)
					ratios = append(ratios, ratio(taken, makeRound(b, dags)))
					return taken
				})
				slices.Sort(ratios)
				report(b, ms(own)/float64(len(dags)*len(dags[0].Tasks)), "ms/task")
				report(b, ratios[len(ratios)/2], "×make")
			})
		})
	}
}

// BenchmarkSlowDisk adds 5 ms to each commit that makes an event: the writer waits for the feed's observers.
func BenchmarkSlowDisk(b *testing.B) {
	for _, name := range []string{"wide", "many"} {
		dags := workloads[name]
		b.Run(name, func(b *testing.B) {
			each(b, func(b *testing.B, s *servertest.Server) {
				register(s, dags...)
				usual := median(3, func() time.Duration { return round(s, dags...) })
				s.State.Feed.Observe(func([]*api.Event) { time.Sleep(5 * time.Millisecond) })
				report(b, ratio(usual, median(3, func() time.Duration { return round(s, dags...) })), "×speed")
			})
		})
	}
}
