package dag

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/dag/syntax"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

// tasksOf returns a JSON list of tasks, each after the earlier ones that upstream picks.
func tasksOf(count int, upstream func(i int) []int) string {
	tasks := make([]string, count)
	for i := range tasks {
		before := []string{}
		if i > 0 {
			for _, up := range upstream(i) {
				before = append(before, fmt.Sprint("t", up))
			}
		}
		tasks[i] = fmt.Sprintf(`{"name":"t%d","bash":"echo {{ ds }}","upstream":%s}`, i, jsontext.Must(before))
	}
	return "[" + strings.Join(tasks, ",") + "]"
}

func chainOf(count int) string { return tasksOf(count, func(i int) []int { return []int{i - 1} }) }

func fanOf(count int) string { return tasksOf(count, func(int) []int { return []int{0} }) }

func tangleOf(count int) string {
	random := rand.New(rand.NewPCG(5, 6))
	return tasksOf(count, func(i int) []int { return []int{random.IntN(i), random.IntN(i), random.IntN(i)} })
}

func benchmarkParse(b *testing.B, source []byte) {
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Parse(source); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkThousandDags(b *testing.B) {
	var asJSON, asYAML []string
	for i := range 1000 {
		source := fmt.Sprintf(`{"name":"d%d","schedule":"@daily","default_args":{"retries":2},"tasks":%s}`, i, chainOf(10))
		text, err := syntax.ToYAML([]byte(source))
		if err != nil {
			b.Fatal(err)
		}
		asJSON, asYAML = append(asJSON, source), append(asYAML, text)
	}
	b.Run("json", func(b *testing.B) { benchmarkParse(b, []byte("["+strings.Join(asJSON, ",")+"]")) })
	b.Run("yaml", func(b *testing.B) { benchmarkParse(b, []byte(strings.Join(asYAML, "---\n"))) })
}

func BenchmarkOneLargeDag(b *testing.B) {
	for name, tasks := range map[string]func(int) string{"chain": chainOf, "fan": fanOf, "tangle": tangleOf} {
		for _, count := range []int{1000, 100_000} {
			b.Run(fmt.Sprint(name, "/", count), func(b *testing.B) { benchmarkParse(b, []byte(`{"name":"d","tasks":`+tasks(count)+"}")) })
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	canonical := parseOne(b, `{"name":"d","schedule":"@daily","tasks":`+chainOf(10)+"}").Canonical
	for b.Loop() {
		if _, err := Load(canonical); err != nil {
			b.Fatal(err)
		}
	}
}
