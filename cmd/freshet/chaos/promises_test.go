package chaos

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// started lists the tries that have noted their start.
func (c *cluster) started() []string {
	text, _ := os.ReadFile(c.starts) // the first makes the file
	return strings.Fields(string(text))
}

// checkTries holds the starts that the tries noted against what the API says, and returns the number of tries.
func (c *cluster) checkTries() (tries int) {
	started, last := map[string]bool{}, map[string]int{}
	for _, line := range c.started() {
		if started[line] {
			c.t.Errorf("try %s started twice", line)
		}
		started[line] = true
		number, _ := strconv.Atoi(filepath.Base(line))
		last[filepath.Dir(line)] = max(last[filepath.Dir(line)], number)
	}
	for n, run := range c.servers[0].Runs("work") {
		if !run.LogicalDate.Equal(moment(n)) || run.State != "SUCCESS" {
			c.t.Fatalf("run %d is %+v", n, run)
		}
		var data struct {
			Node struct {
				TaskInstances servertest.Connection[struct {
					TaskName, Xcom, Log string
					TryNumber           int
				}]
			}
		}
		c.servers[0].Do(`query($id: ID!) { node(id: $id) { ... on DagRun { taskInstances(first: 20) { edges { node { taskName tryNumber xcom log } } } } } }`,
			servertest.Vars{"id": run.ID}, &data)
		for _, task := range data.Node.TaskInstances.Nodes() {
			name, number := run.Name+"/"+task.TaskName, strconv.Itoa(task.TryNumber)
			if last[name] != task.TryNumber || task.Xcom != number || !strings.Contains(task.Log, number+"\n") {
				c.t.Errorf("the last try of %s to start was %d, but the API has %+v", name, last[name], task)
			}
			tries += task.TryNumber
		}
	}
	return tries
}

// checkDatasets expects one update for each run and each request, and one run for each update.
func (c *cluster) checkDatasets(count int) {
	for uri, consumer := range map[string]string{"chaos://made": "follower", "chaos://outside": "listener"} {
		var data struct {
			Dataset struct{ Updates struct{ TotalCount int } }
		}
		c.servers[0].Do(`query($uri: String!) { dataset(uri: $uri) { updates { totalCount } } }`, servertest.Vars{"uri": uri}, &data)
		if got := data.Dataset.Updates.TotalCount; got != count {
			c.t.Fatalf("%s has %d updates, want %d", uri, got, count)
		}
		for n, run := range c.servers[0].Succeeded(consumer, count) {
			if !run.LogicalDate.Equal(moment(n)) {
				c.t.Fatalf("run %d of %s is for %s", n, consumer, run.LogicalDate)
			}
		}
	}
}

// checkSchedule expects each interval since the DAG was registered to have one run, and returns their number.
func (c *cluster) checkSchedule() int {
	var runs []servertest.Run
	now := time.Now()
	c.servers[0].Until("the schedule to catch up", func() bool {
		runs = c.servers[0].Runs("tick")
		return len(runs) > 0 && runs[len(runs)-1].DataIntervalEnd.After(now)
	})
	for i := 1; i < len(runs); i++ {
		if !runs[i].DataIntervalStart.Equal(runs[i-1].DataIntervalEnd) {
			c.t.Errorf("run %s follows %s", runs[i].Name, runs[i-1].Name)
		}
	}
	return len(runs)
}

type event struct{ Cursor, Kind, At, State, DagName, RunName, TaskName string }

// watcher is a subscriber that resumes from its cursor, on the next server, whenever its stream breaks.
type watcher struct {
	mu     sync.Mutex
	events []event
}

func (w *watcher) seen() []event {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.events
}

func (w *watcher) follow(ctx context.Context, servers []*servertest.Process) {
	for turn := 0; ctx.Err() == nil; turn++ {
		w.read(ctx, servers[turn%len(servers)].Client)
		time.Sleep(50 * time.Millisecond)
	}
}

func (w *watcher) read(ctx context.Context, server servertest.Client) {
	cursor := "0"
	if seen := w.seen(); len(seen) > 0 {
		cursor = seen[len(seen)-1].Cursor
	}
	response, err := server.Post(ctx, `subscription($after: String) { eventBatches(after: $after) { cursor kind at state dagName runName taskName } }`,
		servertest.Vars{"after": cursor}, "text/event-stream")
	if err != nil {
		return
	}
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	for lines.Buffer(nil, 16<<20); lines.Scan(); {
		var message struct {
			Data struct{ EventBatches []event }
		}
		if data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data: ")); ok && json.Unmarshal(data, &message) == nil {
			w.mu.Lock()
			w.events = append(w.events, message.Data.EventBatches...)
			w.mu.Unlock()
		}
	}
}

// checkEvents expects what was seen live to be the stored feed, with no gap, and each success to be in it once.
func (c *cluster) checkEvents(live *watcher, runs int) int {
	var data struct{ EventCursor string }
	c.servers[0].Do(`{ eventCursor }`, nil, &data)
	head, _ := strconv.Atoi(data.EventCursor)
	// A server that has just started has no event in memory.
	c.servers[0].Kill()
	c.revive()
	ctx, stop := context.WithCancel(context.Background())
	var replaying sync.WaitGroup
	defer replaying.Wait()
	defer stop()
	stored := &watcher{}
	replaying.Go(func() { stored.follow(ctx, c.servers[:1]) })
	c.servers[0].Until("every event", func() bool { return len(live.seen()) >= head && len(stored.seen()) >= head })

	successes, replayed := map[event]int{}, stored.seen()
	for i, e := range live.seen()[:head] {
		if e.Cursor != strconv.Itoa(i+1) || e != replayed[i] {
			c.t.Fatalf("event %d was seen as %+v, and is stored as %+v", i+1, e, replayed[i])
		}
		about := event{RunName: e.RunName, TaskName: e.TaskName}
		if e.DagName != "work" || e.Kind != "TASK_STATE" && e.Kind != "RUN_STATE" {
			continue
		}
		if successes[about] > 0 {
			c.t.Errorf("%+v follows a success", e)
		}
		if e.State == "SUCCESS" {
			successes[about]++
		}
	}
	if want := runs * (tasksPerRun + 1); len(successes) != want {
		c.t.Errorf("the feed tells of %d successes, want %d", len(successes), want)
	}
	return head
}

// checkProcesses kills the servers and the runners, and expects every process that they ever started to end.
func (c *cluster) checkProcesses() {
	if _, err := os.Stat("/proc/self/environ"); err != nil {
		c.t.Log("there is no /proc in which to look for processes")
		return
	}
	// A server shows its environment to root alone, so another process proves the search.
	probe := exec.Command("sleep", "60")
	probe.Env = []string{c.mark}
	if err := probe.Start(); err != nil {
		c.t.Fatal(err)
	}
	c.servers[0].Until("the search to find a running process", func() bool { return slices.Contains(c.marked(), probe.Process.Pid) })
	if err := probe.Process.Kill(); err != nil || probe.Wait() == nil {
		c.t.Fatalf("the probe was not killed: %v", err)
	}
	for _, p := range c.processes() {
		p.Kill()
	}
	c.servers[0].Until("every process to end", func() bool { return len(c.marked()) == 0 })
}

// marked lists the processes that descend from this cluster's.
func (c *cluster) marked() (pids []int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range paths {
		if environment, _ := os.ReadFile(path); bytes.Contains(environment, []byte(c.mark)) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			pids = append(pids, pid)
		}
	}
	return pids
}

// endStrays cleans up after a failure.
func (c *cluster) endStrays() {
	for _, pid := range c.marked() {
		command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		c.t.Logf("process %d was left behind: %.80q", pid, command)
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}
