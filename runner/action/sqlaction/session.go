package sqlaction

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/sqllex"
)

// cancelGrace is the time that a stopped try has to cancel its statement on the server.
const cancelGrace = 3 * time.Second

// session is one connection to a database.
type session interface {
	// run runs a statement, adds any rows to result, and returns how many rows it changed, or -1 if that is not known.
	run(ctx context.Context, s statement, result *rowSet) (changed int64, err error)
	// watch returns the same session, which then notes the tables that its statements use.
	watch(ctx context.Context, used *ledger) session
	// close rolls back whatever is left open.
	close()
}

type logFunc = func(format string, args ...any)

// DialectOf returns the dialect of a connection's type.
func DialectOf(c *api.Connection) (sqllex.Dialect, error) {
	name, _, _ := strings.Cut(c.Type, "+") // SQLAlchemy adds the driver, as in postgresql+psycopg2
	switch name {
	case "postgres", "postgresql":
		return sqllex.Postgres, nil
	case "mysql", "mariadb":
		return sqllex.MySQL, nil
	case "sqlite":
		return sqllex.SQLite, nil
	}
	return "", fmt.Errorf("its type is %q, and sql needs postgres, mysql or sqlite", c.Type)
}

func openSession(ctx context.Context, logf logFunc, c *api.Connection, dialect sqllex.Dialect) (session, error) {
	switch dialect {
	case sqllex.Postgres:
		return openPostgres(ctx, logf, c)
	case sqllex.MySQL:
		return openMySQL(ctx, logf, c)
	}
	return openSQLite(ctx, c)
}
