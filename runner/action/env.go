package action

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// The variables that name the files in which a task leaves XComs and the details of its outlets' updates.
const (
	XComVariable    = "FRESHET_XCOM"
	detailsVariable = "FRESHET_DETAILS"
)

// Env returns what the try adds to Host.Environ, as NAME=value with no name twice:
// DAG_DIR, the FRESHET_* facts, and the task's env, rendered.
func (t *Try) Env() ([]string, error) {
	if t.env != nil {
		return slices.Clip(t.env), nil
	}
	base, err := t.base()
	if err != nil {
		return nil, err
	}
	env := append(t.facts(), t.outputEnv(base)...)
	if t.Work.DagDir != "" {
		env = append(env, "DAG_DIR="+t.Work.DagDir)
	}
	if t.env, err = t.addTaskEnv(env); err != nil {
		return nil, err
	}
	return slices.Clip(t.env), nil
}

// outputEnv names the files that a task may write, whose paths start with base.
func (t *Try) outputEnv(base string) []string {
	env := []string{XComVariable + "=" + base + xcomSuffix}
	if len(t.Work.Task.Outlets) > 0 {
		env = append(env, detailsVariable+"="+base+detailsSuffix)
	}
	return env
}

// PortableEnv is Env without the names of this machine's files, for a process that runs elsewhere.
func (t *Try) PortableEnv() ([]string, error) { return t.addTaskEnv(t.facts()) }

// ContainerEnv is PortableEnv with container.env over it.
func (t *Try) ContainerEnv() ([]string, error) {
	env, err := t.PortableEnv()
	if err != nil {
		return nil, err
	}
	own, err := t.RenderEnv("container.env", t.Work.Task.Container.Env)
	return override(env, own), err
}

// facts are named unlike any flag, since the freshet command in a task would read them as one.
func (t *Try) facts() []string {
	work := t.Work
	env := append(make([]string, 0, 10),
		"FRESHET_DAG_NAME="+work.DagName,
		"FRESHET_RUN_NAME="+work.RunName,
		"FRESHET_TASK_NAME="+work.Task.Name,
		"FRESHET_TASK_TRY="+strconv.Itoa(work.ShownTry()),
		"FRESHET_TASK_INDEX="+strconv.Itoa(work.MapIndex),
	)
	if t.Host.ServerURL != "" {
		env = append(env, "FRESHET_SERVER="+t.Host.ServerURL)
	}
	if work.Token != "" {
		env = append(env, "FRESHET_TOKEN="+work.Token)
	}
	return env
}

func (t *Try) addTaskEnv(env []string) ([]string, error) {
	if t.Host.ExtraEnv != nil {
		env = override(env, t.Host.ExtraEnv(t.Work))
	}
	if len(t.Work.Task.Env) == 0 {
		return env, nil
	}
	pairs, err := t.RenderEnv("env", t.Work.Task.Env)
	if err != nil {
		return nil, err
	}
	return override(env, pairs), nil
}

// RenderEnv renders a field of environment variables as NAME=value, in order of name.
func (t *Try) RenderEnv(field string, env map[string]string) ([]string, error) {
	pairs := make([]string, 0, len(env))
	for _, name := range slices.Sorted(maps.Keys(env)) {
		value, err := t.Render().Text(field+"."+name, env[name])
		if err != nil {
			return nil, err
		}
		if strings.ContainsRune(value, 0) {
			return nil, fmt.Errorf("%s.%s holds a NUL byte, which no environment variable can", field, name)
		}
		pairs = append(pairs, name+"="+value)
	}
	return pairs, nil
}

// getenv reads the environment that the task's processes would get.
func (t *Try) getenv() (func(name string) string, error) {
	own, err := t.PortableEnv()
	return func(name string) string {
		for _, pair := range slices.Concat(own, t.Host.Environ) {
			if value, found := strings.CutPrefix(pair, name+"="); found {
				return value
			}
		}
		return ""
	}, err
}

// override sets NAME=value pairs in env, in place. Programs disagree on which of two equal names counts.
func override(env, pairs []string) []string {
	if len(pairs) == 0 {
		return env
	}
	at := make(map[string]int, len(pairs))
	for i, pair := range pairs {
		at[nameOf(pair)] = i
	}
	env = slices.DeleteFunc(env, func(pair string) bool {
		_, set := at[nameOf(pair)]
		return set
	})
	for i, pair := range pairs {
		if at[nameOf(pair)] == i {
			env = append(env, pair)
		}
	}
	return env
}

func nameOf(pair string) string {
	name, _, _ := strings.Cut(pair, "=")
	return name
}
