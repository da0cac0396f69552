package action

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/runner/action/network"
	"github.com/freshet-dev/freshet/runner/action/sqlaction"
)

const maxSQLFileBytes = 16 << 20

func runSQL(ctx context.Context, t *Try) error {
	rows, err := runScript(ctx, t, "sql", t.Work.Task.SQL, false)
	if err != nil || rows == nil {
		return err
	}
	return t.Push(api.ReturnValue, rows)
}

// probeSQL is met when the first cell of the first row is true.
func probeSQL(ctx context.Context, t *Try) (bool, error) {
	rows, err := runScript(ctx, t, t.probeField("sql"), t.Work.Task.Sensor.SQL, true)
	if err != nil {
		return false, err
	}
	if len(rows) == 0 || len(rows[0]) == 0 {
		t.saw("the query gave no row")
		return false, nil
	}
	t.saw("the query gave %s", describeRow(rows[0]))
	if !sqlaction.IsTrue(rows[0][0]) {
		return false, nil
	}
	return true, t.Push(api.ReturnValue, rows)
}

// describeRow leaves text as it is, where JSON's escapes could keep a secret from being masked.
func describeRow(row sqlaction.Row) string {
	cells := make([]string, len(row))
	for i, cell := range row {
		cells[i] = string(cell)
		if cells[i] != "null" {
			cells[i] = textOf(cell)
		}
	}
	return strings.Join(cells, ", ")
}

// runScript renders the fields of a sql action or sensor, and hands the script to package sqlaction.
func runScript(ctx context.Context, t *Try, field string, spec *dag.SQL, firstRowOnly bool) ([]sqlaction.Row, error) {
	c, err := t.connectionFor(field+".connection", spec.Connection)
	if err != nil {
		return nil, err
	}
	dialect, err := sqlaction.DialectOf(c)
	if err != nil {
		return nil, network.WrapError(c, err)
	}
	r := t.Render()
	src := spec.Query
	if spec.File != "" {
		name, err := r.Text(field+".file", spec.File)
		if err != nil {
			return nil, err
		}
		if src, err = readSQLFile(t.Path(name)); err != nil {
			return nil, err
		}
		if err := t.Work.Task.CheckFile(src); err != nil {
			return nil, Fatal(fmt.Errorf("%s: %w", name, err))
		}
	}
	script := sqlaction.Script{Connection: c, Dialect: dialect, FirstRowOnly: firstRowOnly, Logf: t.Logf}
	if t.Work.Task.SQL != nil { // and not a sensor's or a check's
		script.Used = func(used *sqlaction.Usage) { t.reportUsage(c, used) }
	}
	if script.Text, err = r.SQL(field+".query", src, dialect, len(spec.Parameters) > 0); err != nil {
		return nil, err
	}
	if len(spec.Parameters) > 0 {
		if script.Parameters, err = r.JSON(field+".parameters", spec.Parameters); err != nil {
			return nil, err
		}
	}
	rows, err := script.Run(ctx)
	if errors.Is(err, sqlaction.ErrTooManyRows) {
		err = Fatal(err)
	}
	return rows, err
}

func readSQLFile(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && (info.Size() > maxSQLFileBytes || !info.Mode().IsRegular()) {
		return "", fmt.Errorf("%s is not a file of at most %d MiB", path, maxSQLFileBytes>>20)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("read the query: %w", err)
	}
	return string(text), nil
}
