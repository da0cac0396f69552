package kubetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/runner/process"
)

// node stands in for the scheduler and a kubelet. It runs each Pod's command as a process, sets the Pod's status, and
// serves its log to the API server. An image's name chooses what goes wrong.
//
// The image named freshet has an entry point that ends in that program, as the example's does, and sets ENTERED.
// The log of the image named splitting is served as a kubelet with PodLogsQuerySplitStreams does, and any other with both streams.
type node struct {
	t        *testing.T
	cluster  *Cluster
	watchdog *process.Watchdog
	freshet  string
	env      []string

	mu   sync.Mutex
	pods map[string]*nodePod
}

type podSpec struct {
	Metadata struct{ Name, DeletionTimestamp string }
	Spec     struct {
		NodeSelector               map[string]string
		InitContainers, Containers []containerSpec
	}
}

type containerSpec struct {
	Name, Image, TerminationMessagePath string
	VolumeMounts                        []struct{ MountPath string }
	Command, Args                       []string
	Env                                 []struct {
		Name      string
		ValueFrom struct{ SecretKeyRef struct{ Name, Key string } }
	}
}

type logLine struct {
	at     time.Time
	text   []byte
	stream string
}

type nodePod struct {
	stop   context.CancelFunc
	dir    string
	splits bool

	mu    sync.Mutex
	lines []logLine
	ended bool
}

// podStream is one of a container's two streams.
type podStream struct {
	*nodePod
	name string
	open []byte // the line being written
}

func (p *podStream) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := time.Now()
	for line := range bytes.Lines(data) {
		p.open = append(p.open, line...)
		if line[len(line)-1] == '\n' {
			p.lines, p.open = append(p.lines, logLine{at, p.open, p.name}), nil
		}
	}
	return len(data), nil
}

func (p *podStream) flush() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.open) > 0 {
		p.lines = append(p.lines, logLine{time.Now(), p.open, p.name})
	}
}

func startNode(t *testing.T, c *Cluster, watchdog *process.Watchdog, freshet string, env []string) *node {
	n := &node{t: t, cluster: c, watchdog: watchdog, freshet: freshet, env: env, pods: map[string]*nodePod{}}
	routes := http.NewServeMux()
	routes.HandleFunc("/containerLogs/{namespace}/{pod}/task", n.serveLog)
	kubelet := httptest.NewTLSServer(routes)
	c.Must(t, "POST", "/api/v1/nodes", fields{"metadata": fields{"name": "node"}, "status": fields{
		"addresses":       []fields{{"type": "InternalIP", "address": "127.0.0.1"}},
		"daemonEndpoints": fields{"kubeletEndpoint": fields{"Port": kubelet.Listener.Addr().(*net.TCPAddr).Port}},
	}}, nil)
	var work sync.WaitGroup
	work.Go(func() {
		for ctx := t.Context(); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			var all struct{ Items []*podSpec }
			_ = c.Do("GET", InTasks+"/pods", nil, &all) // it fails only as the test ends
			for _, spec := range all.Items {
				n.sync(ctx, spec, &work)
			}
		}
	})
	t.Cleanup(func() {
		work.Wait()
		kubelet.CloseClientConnections()
		kubelet.Close()
	})
	return n
}

func (n *node) pod(name string) *nodePod {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.pods[name]
}

// Log returns what a Pod has printed, even once it is gone.
func (c *Cluster) Log(name string) string {
	pod := c.node.pod(name)
	pod.mu.Lock()
	defer pod.mu.Unlock()
	var log []byte
	for _, line := range pod.lines {
		log = append(log, line.text...)
	}
	return string(log)
}

func (n *node) sync(ctx context.Context, spec *podSpec, work *sync.WaitGroup) {
	name := spec.Metadata.Name
	if pod := n.pod(name); pod != nil {
		if spec.Metadata.DeletionTimestamp != "" {
			pod.stop()
		}
		return
	}
	running, stop := context.WithCancel(ctx)
	pod := &nodePod{stop: stop, dir: must(os.MkdirTemp(n.cluster.dir, "pod")), splits: spec.Spec.Containers[0].Image == "splitting"}
	n.mu.Lock()
	n.pods[name] = pod
	n.mu.Unlock()
	work.Go(func() {
		n.run(running, pod, spec)
		<-running.Done()
		_ = n.cluster.Do("DELETE", InTasks+"/pods/"+name+"?gracePeriodSeconds=0", nil, nil) // it may be gone
	})
}

// pullFailures are in containerd's words. The image named flaky comes at the second attempt.
var pullFailures = map[string]string{
	"missing":     `rpc error: code = NotFound desc = failed to pull and unpack image "missing": failed to resolve reference "missing": missing:latest: not found`,
	"unreachable": `failed to pull and unpack image "unreachable": failed to do request: i/o timeout`,
	"flaky":       `rpc error: code = NotFound desc = failed to pull and unpack image "flaky": content digest sha256:00: not found`,
}

func (n *node) run(ctx context.Context, pod *nodePod, spec *podSpec) {
	path, task := InTasks+"/pods/"+spec.Metadata.Name, spec.Spec.Containers[0]
	patch := func(status fields) {
		if err := n.cluster.Do("PATCH", path+"/status", fields{"status": status}, nil); err != nil && ctx.Err() == nil && !errors.Is(err, errNotFound) {
			n.t.Error(err)
		}
	}
	set := func(phase, state string, details fields) {
		states := fields{"waiting": nil, "running": nil, "terminated": nil}
		states[state] = details
		patch(fields{"phase": phase, "containerStatuses": []fields{{"name": task.Name, "image": task.Image, "state": states}}})
	}
	if spec.Spec.NodeSelector["gpu"] != "" {
		patch(fields{"conditions": []fields{{"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/1 nodes are available"}}})
		return
	}
	if n.cluster.Do("POST", path+"/binding", fields{"metadata": fields{"name": spec.Metadata.Name}, "target": fields{"name": "node"}}, nil) != nil {
		return
	}
	if failure := pullFailures[task.Image]; failure != "" {
		set("Pending", "waiting", fields{"reason": "ErrImagePull", "message": failure})
		set("Pending", "waiting", fields{"reason": "ImagePullBackOff", "message": fmt.Sprintf("Back-off pulling image %q", task.Image)})
		if task.Image != "flaky" {
			return
		}
		time.Sleep(time.Second) // the back-off
	}
	if task.Image == "rooted" {
		set("Pending", "waiting", fields{"reason": "CreateContainerConfigError", "message": "container has runAsNonRoot and image will run as root"})
		return
	}
	var secret struct{ Data map[string][]byte }
	for name := task.Env[0].ValueFrom.SecretKeyRef.Name; n.cluster.Do("GET", InTasks+"/secrets/"+name, nil, &secret) != nil && ctx.Err() == nil; {
		set("Pending", "waiting", fields{"reason": "CreateContainerConfigError", "message": fmt.Sprintf("secret %q not found", name)})
	}
	for _, init := range spec.Spec.InitContainers {
		n.exec(ctx, pod, init, nil)
	}
	set("Running", "running", fields{"startedAt": time.Now()})
	code := n.exec(ctx, pod, task, secret.Data)
	pod.mu.Lock()
	pod.ended = true
	pod.mu.Unlock()
	message, _ := os.ReadFile(pod.dir + "/termination-log")
	message = message[:min(len(message), 4096)] // as a kubelet cuts it
	switch {
	case task.Image == "greedy":
		set("Failed", "terminated", fields{"exitCode": 137, "reason": "OOMKilled"})
	case task.Image == "cramped":
		patch(fields{"phase": "Failed", "reason": "Evicted", "message": "The node was low on resource: ephemeral-storage."})
	case code == 0:
		set("Succeeded", "terminated", fields{"exitCode": 0, "reason": "Completed", "message": string(message)})
	default:
		set("Failed", "terminated", fields{"exitCode": code, "reason": "Error"})
	}
}

var reference = regexp.MustCompile(`\$\$|\$\(\w+\)`)

func (n *node) exec(ctx context.Context, pod *nodePod, container containerSpec, secret map[string][]byte) (code int) {
	places := []string{container.TerminationMessagePath, pod.dir + "/termination-log"}
	for _, mount := range container.VolumeMounts {
		places = append(places, mount.MountPath, pod.dir)
	}
	mounted := strings.NewReplacer(places...)
	env, values := append([]string{"PATH=" + os.Getenv("PATH")}, n.env...), map[string]string{"$$": "$"}
	for _, variable := range container.Env {
		value := mounted.Replace(string(secret[variable.ValueFrom.SecretKeyRef.Key]))
		env, values["$("+variable.Name+")"] = append(env, variable.Name+"="+value), value
	}
	var args []string
	for _, word := range slices.Concat(container.Command, container.Args) {
		args = append(args, reference.ReplaceAllStringFunc(mounted.Replace(word), func(found string) string {
			if value, ok := values[found]; ok {
				return value
			}
			return found
		}))
	}
	if container.Image == "freshet" && container.Command == nil {
		args, env = append([]string{"freshet"}, args...), append(env, "ENTERED=yes")
	}
	if args[0] == "freshet" {
		args[0] = n.freshet
	}
	stdout, stderr := &podStream{nodePod: pod, name: "Stdout"}, &podStream{nodePod: pod, name: "Stderr"}
	defer stdout.flush()
	defer stderr.flush()
	status, err := n.watchdog.Run(ctx, &process.Spec{Path: must(exec.LookPath(args[0])), Args: args, Env: env, Dir: pod.dir, Stdout: stdout, Stderr: stderr})
	if err != nil && ctx.Err() == nil {
		n.t.Error(err)
	}
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// serveLog ends a followed log every so often, as proxies and restarts do.
func (n *node) serveLog(w http.ResponseWriter, r *http.Request) {
	pod := n.pod(r.PathValue("pod"))
	since, _ := time.Parse(time.RFC3339, r.FormValue("sinceTime"))
	for next, round := 0, 0; round < 20; round++ {
		pod.mu.Lock()
		lines, ended := pod.lines[next:], pod.ended
		pod.mu.Unlock()
		for _, line := range lines {
			if !line.at.Before(since) && (!pod.splits || slices.Contains([]string{"", "All", line.stream}, r.FormValue("stream"))) {
				fmt.Fprintf(w, "%s %s", line.at.UTC().Format("2006-01-02T15:04:05.000000000Z07:00"), line.text)
			}
		}
		next += len(lines)
		if ended || r.FormValue("follow") != "true" {
			return
		}
		w.(http.Flusher).Flush()
		time.Sleep(20 * time.Millisecond)
	}
}
