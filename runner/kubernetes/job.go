package kubernetes

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/runner/action"
)

const (
	runnerLabel = "freshet/runner"
	jobLabel    = "freshet/job"

	taskContainer = "task"
	binaryDir     = "/.freshet"
	// terminationLog is where the kubelet takes a container's last 4 KiB of words from.
	terminationLog = "/dev/termination-log"

	// keepFinished is how long a finished Job waits for a runner that is away.
	keepFinished = 24 * time.Hour
	defaultGrace = 10 // seconds

	// The ticket lies in the Secret, and reaches the Pod, in numbered parts, since one variable holds only 128 KiB.
	ticketVariable = "FRESHET_TICKET_"
	ticketPart     = 100 << 10
	maxSecretBytes = 1 << 20
)

// ticket is what a Pod needs to run a try, and what a later boot needs to adopt it.
type ticket struct {
	action.Handover
	Key   string   `json:",omitempty"` // of the Pod's messages to the runner
	Masks []string `json:",omitempty"` // for a container task, whose log only the runner can mask
}

func readTicket(part func(name string) string) (*ticket, error) {
	var text strings.Builder
	for i := 0; part(ticketVariable+strconv.Itoa(i)) != ""; i++ {
		text.WriteString(part(ticketVariable + strconv.Itoa(i)))
	}
	found := &ticket{}
	if json.Unmarshal([]byte(text.String()), found) != nil || found.Work == nil || found.Work.Task == nil {
		return nil, errors.New("there is no try to run: only the Kubernetes executor starts this command")
	}
	return found, nil
}

// plan is a try's Job, and its Secret of the same name. Whatever could be secret is in the Secret alone.
type plan struct {
	name     string
	ticket   *ticket
	settings *settings
	secret   map[string][]byte
	env      []fields
	job      fields
}

func (e *Executor) plan(t *action.Try) (*plan, error) {
	work := t.Work
	s, err := readSettings(e.config.Defaults, work.Task.ExecutorConfig)
	if err != nil {
		return nil, action.Fatal(err)
	}
	name := slug(work.DagName+"-"+work.Task.Name, 46) + "-" + strings.ToLower(rand.Text()[:10])
	p := &plan{name: name, ticket: &ticket{Handover: action.Handover{Work: work}}, settings: s, secret: map[string][]byte{}}
	if work.Task.Container != nil {
		err = p.runContainer(t)
	} else {
		err = p.runFreshet(t, &e.config)
	}
	if err != nil {
		return nil, err
	}
	if err := p.packTicket(work.Task.Container == nil); err != nil {
		return nil, err
	}
	p.assemble(e.runner)
	return p, nil
}

// setEnv gives the container a variable by way of the Secret.
func (p *plan) setEnv(name, key, value string) {
	p.secret[key] = []byte(value)
	p.env = append(p.env, fields{"name": name, "valueFrom": fields{"secretKeyRef": fields{"name": p.name, "key": key}}})
}

// runContainer runs the task's image as docker run would: its command goes to the image's entry point.
func (p *plan) runContainer(t *action.Try) error {
	if len(t.Work.Task.Checks) > 0 {
		return action.Fatal(errors.New("on Kubernetes, the Pod of a container action holds nothing that could run its checks: put them, with its outlets, on a task after it"))
	}
	spec, container := t.Work.Task.Container, p.settings.container
	image, err := t.Render().Text("container.image", spec.Image)
	if err != nil {
		return err
	}
	if t.Secrets.Holds([]byte(image)) {
		return action.Fatal(errors.New("container.image holds a secret: use executor_config.image_pull_secrets"))
	}
	env, err := t.ContainerEnv()
	if err != nil {
		return err
	}
	env = append(env, action.XComVariable+"="+terminationLog)

	var args []string
	for i, source := range spec.Command {
		word, err := t.Render().Text(fmt.Sprintf("container.command[%d]", i), source)
		if err != nil {
			return err
		}
		if t.Secrets.Holds([]byte(word)) {
			name := "FRESHET_ARG_" + strconv.Itoa(i)
			env, args = append(env, name+"="+word), append(args, "$("+name+")")
		} else {
			args = append(args, strings.ReplaceAll(word, "$", "$$")) // or the kubelet would expand $(NAME) in a value
		}
	}
	for i, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		p.setEnv(name, "env-"+strconv.Itoa(i), value)
	}
	container["image"], container["args"], p.ticket.Masks = image, args, t.Secrets.All()
	return nil
}

// runFreshet runs this binary, which is copied in if the task has an image of its own.
func (p *plan) runFreshet(t *action.Try, config *Config) error {
	if config.Image == "" {
		return errors.New("this runner can run only container tasks: start it with an image that holds freshet (--kubernetes-image)")
	}
	s := p.settings
	p.ticket.Handover, p.ticket.Key = t.Handover(), rand.Text()
	p.ticket.Server = cmp.Or(config.ServerURL, p.ticket.Server)
	image, program := cmp.Or(s.image, config.Image), Program
	if image != config.Image {
		program = binaryDir + "/" + Program
		mount := fields{"name": "freshet", "mountPath": binaryDir}
		appendTo(s.pod, "volumes", fields{"name": "freshet", "emptyDir": fields{}})
		appendTo(s.container, "volumeMounts", mount)
		s.pod["initContainers"] = []fields{{
			"name": "freshet", "image": config.Image, "imagePullPolicy": s.initPullPolicy, "command": []string{Program, PodCommand, installArgument, binaryDir},
			"volumeMounts": []fields{mount}, "resources": s.container["resources"], "securityContext": s.harden(),
			"terminationMessagePolicy": "FallbackToLogsOnError",
		}}
	}
	// Arguments go to the image's entry point, and a command replaces it. That of a task's own image may be any program.
	place := "command"
	if *cmp.Or(s.useEntrypoint, new(image == config.Image)) {
		place = "args"
	}
	s.container["image"], s.container[place] = image, []string{program, PodCommand}
	return nil
}

func (p *plan) packTicket(forPod bool) error {
	text, err := jsontext.Marshal(p.ticket)
	if err != nil {
		return err
	}
	for i := 0; len(text) > 0; i++ {
		end := min(len(text), ticketPart)
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end--
		}
		name := ticketVariable + strconv.Itoa(i)
		p.secret[name] = text[:end]
		if forPod {
			p.setEnv(name, name, string(text[:end]))
		}
		text = text[end:]
	}
	size := 0
	for _, value := range p.secret {
		size += len(value)
	}
	if size > maxSecretBytes {
		return action.Fatal(fmt.Errorf("the task, with its conf, params and env, is %d bytes, and a Kubernetes Secret holds 1 MiB: pass large data in a file", size))
	}
	return nil
}

func (p *plan) assemble(runner string) {
	s, work := p.settings, p.ticket.Work
	maps.Copy(s.container, fields{"name": taskContainer, "env": p.env, "securityContext": s.harden()})
	pod := fields{
		"containers": []fields{s.container}, "restartPolicy": "Never", "terminationGracePeriodSeconds": defaultGrace,
		"automountServiceAccountToken": s.pod["serviceAccountName"] != nil,
		"enableServiceLinks":           false, // a Service named freshet would set FRESHET_PORT, which reads as a flag
	}
	maps.Copy(pod, s.pod)
	maps.Copy(s.labels, map[string]string{
		runnerLabel: runner, jobLabel: p.name, "freshet/dag": slug(work.DagName, 63), "freshet/task": slug(work.Task.Name, 63),
		"app.kubernetes.io/managed-by": "freshet",
	})
	maps.Copy(s.annotations, map[string]string{
		"freshet/dag": work.DagName, "freshet/run": work.RunName, "freshet/task": work.Task.Name, "freshet/try": strconv.Itoa(work.TryNumber),
	})
	spec := fields{
		// Retries are the server's: a second Pod would be one try started twice.
		"backoffLimit": 0, "ttlSecondsAfterFinished": int(keepFinished.Seconds()),
		"template": fields{"metadata": fields{"labels": s.labels, "annotations": s.annotations}, "spec": pod},
	}
	if limit := work.Task.ExecutionTimeout; limit > 0 && work.Task.Sensor == nil {
		spec["activeDeadlineSeconds"] = int((s.startTimeout + limit + time.Minute).Seconds()) // for when no runner is watching
	}
	p.job = fields{
		"apiVersion": "batch/v1", "kind": "Job", "spec": spec,
		"metadata": fields{"name": p.name, "labels": s.labels, "annotations": s.annotations},
	}
}

// secretOf returns the Secret, which Kubernetes deletes along with its Job.
func (p *plan) secretOf(job *object) fields {
	owner := fields{"apiVersion": "batch/v1", "kind": "Job", "name": p.name, "uid": job.Metadata.UID}
	return fields{
		"apiVersion": "v1", "kind": "Secret", "immutable": true, "data": p.secret,
		"metadata": fields{"name": p.name, "labels": p.settings.labels, "ownerReferences": []fields{owner}},
	}
}

// slug returns as much of a name as Kubernetes allows in names and labels.
func slug(name string, limit int) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	joined := strings.Join(words, "-")
	return cmp.Or(strings.TrimRight(joined[:min(len(joined), limit)], "-"), "freshet")
}

// runnerValue is a label that no other runner has.
func runnerValue(name string) string {
	if slug(name, 63) == name {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s.%x", slug(name, 50), sum[:6])
}
