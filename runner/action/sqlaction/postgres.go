package sqlaction

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/connection"
	"github.com/freshet-dev/freshet/runner/action/network"
)

// postgresSession sends each statement and its parameters in one exchange, and keeps nothing prepared. Between two exchanges
// a pooler may lend the server's connection to another client, whose statement would then be run with these parameters.
type postgresSession struct {
	conn     *pgconn.PgConn
	database string // as the connection names it, if it does
}

// postgresExtras are the keys of extra that go to the driver, with their defaults.
var postgresExtras = map[string]string{
	"sslmode": "prefer", "sslrootcert": "", "sslcert": "", "sslkey": "", "sslpassword": "", "sslcertmode": "allow", "sslsni": "1",
	"sslnegotiation": "postgres", "channel_binding": "prefer", "require_auth": "", "target_session_attrs": "any", "passfile": "",
}

// postgresConfig gives every setting a value. The driver would fill any other from the process's PG* variables and
// ~/.pgpass, which may hold the password of Freshet's own database.
func postgresConfig(c *api.Connection) (*pgconn.Config, error) {
	extra := connection.ExtraOf(c)
	settings := map[string]string{
		"host": cmp.Or(c.Host, extra.Text("host")), "port": strconv.Itoa(cmp.Or(c.Port, 5432)), "dbname": c.Schema, "user": c.Login, "password": "",
		"connect_timeout": fmt.Sprint(network.ConnectTimeout.Seconds()), "min_protocol_version": "3.0", "max_protocol_version": "3.0",
	}
	if settings["host"] == "" || settings["user"] == "" {
		return nil, errors.New("it needs a host and a login")
	}
	for key, usual := range postgresExtras {
		settings[key] = cmp.Or(extra.Text(key), usual)
	}
	var text strings.Builder
	for key, value := range settings {
		fmt.Fprintf(&text, "%s='%s' ", key, strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value))
	}
	config, err := pgconn.ParseConfig(text.String())
	if refusal, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		refusal.ConnString = "extra" // it is quoted in the message
	}
	if err != nil {
		return nil, err
	}
	config.Password = cmp.Or(c.Password, config.Password) // the latter is from passfile
	config.RuntimeParams = map[string]string{
		"client_encoding": "UTF8", "application_name": cmp.Or(extra.Text("application_name"), "freshet"), "options": extra.Text("options"),
	}
	maps.DeleteFunc(config.RuntimeParams, func(_, value string) bool { return value == "" }) // PgBouncer refuses even empty options
	return config, nil
}

func openPostgres(ctx context.Context, logf logFunc, c *api.Connection) (session, error) {
	config, err := postgresConfig(c)
	if err != nil {
		return nil, err
	}
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { logf("%s: %s", notice.Severity, notice.Message) }
	config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler { return canceller{conn} }
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	s := postgresSession{conn, c.Schema}
	// This changes how dates are printed, and keeps the order in which the database reads day and month. As a setting at
	// start-up it would lose that order. PgBouncer keeps DateStyle apart for each client.
	if style := conn.ParameterStatus("DateStyle"); style != "" && !strings.HasPrefix(style, "ISO") {
		if err := conn.Exec(ctx, "SET DateStyle = ISO").Close(); err != nil {
			s.close()
			return nil, err
		}
	}
	return s, nil
}

// canceller cancels the statement of a context that has ended, and waits until the request has been dealt with. The driver's
// own handler hangs up as soon as the statement fails, which makes PgBouncer 1.18 exit.
type canceller struct{ conn *pgconn.PgConn }

func (c canceller) HandleCancel(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelGrace)
	defer cancel()
	_ = c.conn.Conn().SetDeadline(time.Now().Add(cancelGrace)) // for a server that has gone silent
	_ = c.conn.CancelRequest(ctx)
}

func (canceller) HandleUnwatchAfterCancel() {}

func (p postgresSession) close() {
	ctx, cancel := context.WithTimeout(context.Background(), cancelGrace)
	defer cancel()
	_ = p.conn.Close(ctx) // the socket is closed either way
}

func (p postgresSession) run(ctx context.Context, s statement, result *rowSet) (changed int64, err error) {
	if s.copiesWithClient {
		return 0, errors.New("COPY cannot use STDIN or STDOUT here: run psql in a bash task")
	}
	parameters, err := p.encodeParameters(ctx, s)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return readPostgres(p.conn.ExecParams(ctx, s.text, parameters, nil, nil, nil), result, cancel)
}

// readPostgres reads the answer to one statement, which cancel stops.
func readPostgres(reader *pgconn.ResultReader, result *rowSet, cancel func()) (changed int64, err error) {
	for _, field := range reader.FieldDescriptions() {
		result.columns = append(result.columns, column{field.Name, postgresTypes[field.DataTypeOID]})
	}
	values := make([]any, len(result.columns))
	for result.wantsMore() && reader.NextRow() && len(values) > 0 {
		for i, text := range reader.Values() {
			values[i] = postgresValue(text, result.columns[i].typeName)
		}
		if err := result.add(values); err != nil {
			cancel() // or closing the reader would read all the rest
			_, _ = reader.Close()
			return 0, err
		}
	}
	tag, err := reader.Close()
	if text := tag.String(); text == "" || text[len(text)-1] > '9' { // a tag ends in its count, if it has one
		return -1, err
	}
	return tag.RowsAffected(), err
}
