// Package launch starts Python code that is embedded in the binary under a user's Airflow installation.
package launch

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"github.com/freshet-dev/freshet/runner/warm"
)

//go:embed python/*.py
var ownModules embed.FS

// exitRefused is how entry.py says that the interpreter will not do.
const exitRefused = 78

// Program checks Airflow's version, and then calls main() of python/main.py in modules.
// The files beside that, and conventions.py, form one package.
func Program(interpreter string, modules fs.FS, env []string, args ...string) *warm.Program {
	return &warm.Program{
		Package:     warm.Package{Name: "freshet_airflow", Entry: "entry", Modules: []fs.FS{ownModules, modules}},
		Interpreter: interpreter, Args: args, Env: env,
	}
}

// RefusedError says that an interpreter has no Airflow, or one of an untested version.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return e.Reason }

// Explain turns a *warm.LoadError into an error for the user, and returns any other as it is.
func Explain(err error) error {
	failure, found := errors.AsType[*warm.LoadError](err)
	switch {
	case !found:
		return err
	case failure.State == nil:
		return fmt.Errorf("start Airflow's Python: %w; give the path of the python that has Airflow installed", err)
	case failure.State.ExitCode() == exitRefused:
		return &RefusedError{Reason: failure.LastLine()}
	default:
		return fmt.Errorf("load Airflow with %w", err)
	}
}
