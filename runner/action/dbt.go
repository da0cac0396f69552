package action

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/runner/action/dbtaction"
)

func runDbt(ctx context.Context, t *Try) error {
	written := t.Work.Task.Dbt
	action, err := t.renderDbt(*written)
	if err != nil {
		return err
	}
	build := &dbtaction.Build{Dbt: action, Varies: written.SelectsByTemplates(),
		Try: dbtaction.Try{Log: t.Log, Tell: t.out.Tell, Check: t.ReportCheck, Mask: t.Secrets.String, Built: t.Work.Built}}
	if action.Connection != "" {
		if build.Conn, err = t.NeedConnection(action.Connection); err != nil {
			return err
		}
	}
	if build.Getenv, err = t.getenv(); err != nil {
		return err
	}
	if build.TempDir, err = t.TempDir(); err != nil {
		return err
	}
	if !t.Host.oneTry {
		build.CacheDir = filepath.Join(filepath.Dir(build.TempDir), fmt.Sprintf("dbt-%.12x", sha256.Sum256([]byte(t.Work.DagName+"/"+t.Work.Task.Name))))
	}
	// Only an interrupt has dbt cancel its queries. Paths in a profile start where dbt is run, which by hand is in the project.
	cmd := Command{Path: action.Executable, Quiet: true, Interruptible: true}
	if t.Work.Task.Cwd == "" {
		cmd.Dir = action.Project
	}
	build.Exec = func(ctx context.Context, args, env []string, stdout io.Writer) (int, error) {
		cmd.Args, cmd.Env, cmd.Stdout = args, env, stdout
		err := t.Exec(ctx, cmd)
		if exit, exited := errors.AsType[*ExitError](err); exited {
			return exit.Code, err
		} else if err != nil {
			return -1, err
		}
		return 0, nil
	}
	return build.Run(ctx)
}

func (t *Try) renderDbt(a dag.Dbt) (_ dag.Dbt, err error) {
	text := func(field string, value *string) {
		if err == nil {
			*value, err = t.Render().Text("dbt."+field, *value)
		}
	}
	text("project", &a.Project)
	text("profiles", &a.Profiles)
	text("connection", &a.Connection)
	text("target", &a.Target)
	text("executable", &a.Executable)
	a.Select, a.Exclude = slices.Clone(a.Select), slices.Clone(a.Exclude)
	for i := range a.Select {
		text(fmt.Sprintf("select[%d]", i), &a.Select[i])
	}
	for i := range a.Exclude {
		text(fmt.Sprintf("exclude[%d]", i), &a.Exclude[i])
	}
	if err == nil {
		a.Vars, err = t.renderDbtVars(a.Vars)
	}
	a.Project, a.Executable = t.Path(a.Project), cmp.Or(a.Executable, "dbt")
	if a.Profiles != "" {
		a.Profiles = t.Path(a.Profiles)
	}
	if strings.Contains(a.Executable, "/") {
		a.Executable = t.Path(a.Executable)
	}
	return a, cmp.Or(err, dbtaction.CheckSelectors(&a))
}

// renderDbtVars refuses a secret, since dbt takes its vars only on its command line.
func (t *Try) renderDbtVars(written json.RawMessage) (json.RawMessage, error) {
	vars, err := t.Render().JSON("dbt.vars", written)
	if err == nil && t.Secrets.Holds(vars) && !t.Secrets.Holds(written) {
		return nil, Fatal(errors.New("dbt.vars holds a secret, which every user of the machine could read: pass it in env, and read it with env_var"))
	}
	return vars, err
}
