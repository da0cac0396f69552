package runner_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/testkit/runnertest"
	"github.com/freshet-dev/freshet/runner"
)

const benchTasks = 1000

var benchEnviron = []string{"PATH=/usr/bin:/bin", "HOME=/", "LANG=C.UTF-8", "TZ=UTC"}

// BenchmarkTasks runs a thousand `bash: true` tasks against a server that costs nothing, and then the same with make.
func BenchmarkTasks(b *testing.B) {
	for _, shape := range []string{"chain", "wide"} {
		b.Run(shape+"/runner", func(b *testing.B) { benchRunner(b, shape == "chain") })
		b.Run(shape+"/make", func(b *testing.B) { benchMake(b, shape == "chain") })
	}
}

func benchRunner(b *testing.B, chain bool) {
	server, task := runnertest.New(), runnertest.Bash("true")
	ended, done := 0, make(chan struct{}, 1)
	server.OnResult = func(try runnertest.Try) *api.Work {
		if try.Result.Outcome != api.Succeeded {
			b.Error(try.Result.Error)
		}
		ended++
		if ended%benchTasks == 0 {
			done <- struct{}{}
		} else if chain {
			return runnertest.Work(task)
		}
		return nil
	}
	start(b, server, runner.Config{Environ: benchEnviron})
	measure(b, func() {
		for i := 0; i == 0 || !chain && i < benchTasks; i++ {
			server.Add(runnertest.Work(task))
		}
		<-done
	})
}

func benchMake(b *testing.B, chain bool) {
	if _, err := exec.LookPath("make"); err != nil {
		b.Skip(err)
	}
	var targets, rules strings.Builder
	for i := range benchTasks {
		fmt.Fprintf(&targets, " t%d", i)
		fmt.Fprintf(&rules, "t%d:", i)
		if chain && i > 0 {
			fmt.Fprintf(&rules, " t%d", i-1)
		}
		rules.WriteString("\n\ttrue\n")
	}
	file := filepath.Join(b.TempDir(), "Makefile")
	text := fmt.Sprintf("SHELL := /bin/bash\n.PHONY: all%s\nall:%[1]s\n%s", &targets, &rules)
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		b.Fatal(err)
	}
	measure(b, func() {
		cmd := exec.Command("make", "-r", "-j32", "-f", file)
		cmd.Env = benchEnviron
		if err := cmd.Run(); err != nil {
			b.Fatal(err)
		}
	})
}

func measure(b *testing.B, round func()) {
	own, children := cpu(syscall.RUSAGE_SELF), cpu(syscall.RUSAGE_CHILDREN)
	for b.Loop() {
		round()
	}
	own, children = cpu(syscall.RUSAGE_SELF)-own, cpu(syscall.RUSAGE_CHILDREN)-children
	tasks := float64(b.N * benchTasks)
	b.ReportMetric(float64(b.Elapsed().Microseconds())/tasks, "µs/task")
	b.ReportMetric(float64((own+children).Microseconds())/tasks, "cpu-µs/task")
	b.ReportMetric(float64(own.Microseconds())/tasks, "own-cpu-µs/task")
}

func cpu(who int) time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(who, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkLog is the rate at which a task can print.
func BenchmarkLog(b *testing.B) {
	const size = 256 << 20
	server := runnertest.New()
	start(b, server, runner.Config{})
	b.SetBytes(size)
	for b.Loop() {
		server.Ended(b, server.Add(bash(fmt.Sprintf("head -c %d < <(yes 'a line of a log that has no end in sight')", size))))
	}
}

// BenchmarkFlood has a chain take turns alone and beside a task that prints 50 MB a second, in writes of 4 KB.
func BenchmarkFlood(b *testing.B) {
	server, project := runnertest.New(), newPythonProject(b)
	project.write("job.py", `
import os, time
def f():
    lines, began = (b"x" * 99 + b"\n") * 40, time.monotonic()
    for tick in range(1, 6000):
        for _ in range(125):
            os.write(1, lines)
        time.sleep(max(0, began + tick / 100 - time.monotonic()))`)
	start(b, server, runner.Config{Environ: benchEnviron})
	chain := func() {
		for range 300 {
			server.Ended(b, server.Add(bash("true")))
		}
	}
	var alone, beside time.Duration
	for b.Loop() {
		alone += timed(chain)
		flood := server.Add(project.work("job.py:f"))
		server.Watch(b, flood, "it prints", func(try runnertest.Try) bool { return len(try.Chunks) > 0 })
		beside += timed(chain)
		server.Order(b, &api.Order{Stop: []api.TryRef{flood}})
		server.Ended(b, flood)
	}
	b.ReportMetric(float64(beside)/float64(alone), "ratio")
}
