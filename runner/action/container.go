package action

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/freshet-dev/freshet/runner/process"
)

const (
	removeTimeout  = 20 * time.Second
	maxEnvFileLine = 60 << 10 // docker's own limit is 64 KiB
)

// runContainer does what docker run --rm would in separate steps, so that files can be copied in before and out after.
func runContainer(ctx context.Context, t *Try) error {
	name := containerName(t)
	create, err := dockerCreate(t, name)
	if err != nil {
		return err
	}
	// The container is the engine's child, so it outlives a client that was killed, and a runner.
	will, err := writeRemoval(t, name)
	if err != nil {
		return err
	}
	defer os.Remove(will)
	if t.Work.TryNumber > 1 { // the last try's runner may have died with its watchdog
		removeContainer(ctx, t, name, will)
	}
	defer removeContainer(context.WithoutCancel(ctx), t, name, will)
	if err := t.dockerStep(ctx, "start the container", create); err != nil {
		return err
	}
	if err := t.addOutputFolder(ctx, name); err != nil {
		return err
	}
	var last LastLine
	err = t.Exec(ctx, Command{Path: "docker", Args: []string{"start", "--attach", name}, Stdout: &last})
	if !t.exited {
		return err
	}
	// A task that has failed keeps its XComs too.
	fetchErr := t.fetchOutputs(context.WithoutCancel(ctx), name)
	if err := cmp.Or(ByExitCode(err), fetchErr); err != nil {
		return err
	}
	return t.ReturnLine(&last)
}

// dockerStep runs a docker command other than the container itself, so how it exits is not how the task did.
func (t *Try) dockerStep(ctx context.Context, what string, cmd Command) error {
	code, exited := t.result.ExitCode, t.exited
	cmd.Path, cmd.Quiet = "docker", true
	err := t.Exec(ctx, cmd)
	t.result.ExitCode, t.exited = code, exited
	if exit, failed := errors.AsType[*ExitError](err); failed {
		return fmt.Errorf("docker could not %s (the log says why): %s", what, exit.Error())
	}
	return err
}

// containerName is the same for every try of a task instance, and differs between servers that share an engine.
func containerName(t *Try) string {
	w := t.Work
	sum := sha256.Sum256(fmt.Appendln(nil, w.DagName, w.RunName, w.Task.Name, w.MapIndex, w.FirstStartedAt.UnixMilli()))
	return fmt.Sprintf("freshet-%d-%.6x", w.InstanceID, sum[:])
}

func dockerCreate(t *Try, name string) (Command, error) {
	spec := t.Work.Task.Container
	env, err := t.ContainerEnv()
	if err != nil {
		return Command{}, err
	}
	env = override(t.outputEnv(outputFolder+"/"+outputName), env)
	cmd := Command{Args: []string{"create", "--name", name, "--label", "freshet.dag=" + t.Work.DagName, "--env-file", "/dev/stdin"}}
	// Anyone can read a command line, and a PATH or HOME in the client's environment would steer the client.
	// So values go through a pipe; only those that its format cannot hold are passed on by name.
	var file strings.Builder
	for _, pair := range env {
		if strings.ContainsAny(pair, "\r\n") || len(pair) > maxEnvFileLine || !utf8.ValidString(pair) {
			cmd.Args, cmd.Env = append(cmd.Args, "--env", nameOf(pair)), append(cmd.Env, pair)
		} else {
			file.WriteString(pair + "\n")
		}
	}
	cmd.Stdin = strings.NewReader(file.String())

	image, err := t.Render().Text("container.image", spec.Image)
	if err != nil {
		return Command{}, err
	}
	cmd.Args = append(cmd.Args, "--", image)
	for i, src := range spec.Command {
		word, err := t.Render().Text(fmt.Sprintf("container.command[%d]", i), src)
		if err != nil {
			return Command{}, err
		}
		if t.Secrets.Holds([]byte(word)) && !t.Secrets.Holds([]byte(src)) {
			return Command{}, Fatal(fmt.Errorf("container.command[%d] holds a secret, which every user of the machine could read: pass it in env", i))
		}
		cmd.Args = append(cmd.Args, word)
	}
	return cmd, nil
}

// writeRemoval writes the script that removes a container, where the watchdog finds it if the runner dies.
func writeRemoval(t *Try, name string) (path string, err error) {
	docker, err := lookPath("docker")
	if err != nil {
		return "", err
	}
	base, err := t.base()
	if err != nil {
		return "", err
	}
	own, _ := t.PortableEnv() // dockerCreate has rendered it once
	script := "exec env"
	for _, pair := range slices.Concat(t.Host.Environ, own) {
		if steersDocker.MatchString(nameOf(pair)) {
			script += " " + shellQuote(pair)
		}
	}
	path = base + process.WillSuffix
	return path, os.WriteFile(path, []byte(script+" "+shellQuote(docker)+" rm --force --volumes "+name+"\n"), 0o600)
}

// steersDocker matches the variables by which docker, or Podman under its name, finds its engine.
var steersDocker = regexp.MustCompile(`^(HOME|PATH|SSH_AUTH_SOCK|(DOCKER|CONTAINERS?|XDG)_\w+)$`)

func removeContainer(ctx context.Context, t *Try, name, script string) {
	ctx, cancel := context.WithTimeout(ctx, removeTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", script)
	cmd.Env, cmd.WaitDelay = t.Host.Environ, time.Second
	if output, err := cmd.CombinedOutput(); err != nil && !strings.Contains(strings.ToLower(string(output)), "no such container") {
		t.Logf("Could not remove container %s: %v: %s", name, err, output)
	}
}
