package sqlaction

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/lib/pq"
	_ "modernc.org/sqlite" // registers the driver

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/connection"
	"github.com/freshet-dev/freshet/internal/sqllex"
	"github.com/freshet-dev/freshet/runner/action/network"
)

// cancelGrace is the time that a stopped try has to cancel its statement on the server.
const cancelGrace = 3 * time.Second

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

// openSession signs in to a database. The caller must end ctx once it has called end.
func openSession(ctx context.Context, logf func(string, ...any), c *api.Connection, dialect sqllex.Dialect) (session *sql.Conn, end func(), err error) {
	var db *sql.DB
	switch dialect {
	case sqllex.Postgres:
		db, err = openPostgres(ctx, logf, c)
	case sqllex.MySQL:
		db, err = openMySQL(c)
	default:
		db, err = openSQLite(c)
	}
	if err != nil {
		return nil, nil, err
	}
	connectCtx, cancel := context.WithTimeout(ctx, network.ConnectTimeout)
	defer cancel()
	if session, err = db.Conn(connectCtx); err != nil {
		db.Close()
		if dialect == sqllex.SQLite {
			err = fmt.Errorf("open %s: %w (an absolute path is written sqlite:////path)", sqlitePath(c), err)
		}
		return nil, nil, err
	}
	var mysqlID int64
	end = func() {
		// MySQL goes on with a statement after its client has left.
		if mysqlID != 0 && ctx.Err() != nil {
			killCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelGrace)
			defer cancel()
			if _, err := db.ExecContext(killCtx, fmt.Sprintf("KILL %d", mysqlID)); err != nil {
				logf("The statement may still be running on the server: %v", err)
			}
		}
		session.Close()
		db.Close()
	}
	if dialect == sqllex.MySQL {
		if err := session.QueryRowContext(ctx, "SELECT CONNECTION_ID()").Scan(&mysqlID); err != nil {
			end()
			return nil, nil, err
		}
	}
	return session, end, nil
}

// openPostgres fills in the settings itself. From a connection string, pq would add the process's PG* variables
// and ~/.pgpass, which may hold the password of Freshet's own database.
func openPostgres(ctx context.Context, logf func(string, ...any), c *api.Connection) (*sql.DB, error) {
	extra := connection.ExtraOf(c)
	config := pq.Config{
		Host:               cmp.Or(c.Host, extra.Text("host")),
		Port:               uint16(cmp.Or(c.Port, 5432)),
		Database:           c.Schema,
		User:               c.Login,
		Password:           c.Password,
		Passfile:           cmp.Or(extra.Text("passfile"), "/dev/null/none"),
		Options:            extra.Text("options"),
		ApplicationName:    cmp.Or(extra.Text("application_name"), "freshet"),
		SSLMode:            pq.SSLMode(cmp.Or(extra.Text("sslmode"), "prefer")),
		SSLCert:            extra.Text("sslcert"),
		SSLKey:             extra.Text("sslkey"),
		SSLRootCert:        extra.Text("sslrootcert"),
		SSLSNI:             true,
		ConnectTimeout:     network.ConnectTimeout,
		ClientEncoding:     "UTF8",
		Datestyle:          "ISO, MDY",
		MinProtocolVersion: pq.ProtocolVersion30,
		MaxProtocolVersion: pq.ProtocolVersion30,
	}
	if config.Host == "" || config.User == "" {
		return nil, errors.New("it needs a host and a login")
	}
	if modes := []pq.SSLMode{"disable", "allow", "prefer", "require", "verify-ca", "verify-full"}; !slices.Contains(modes, config.SSLMode) {
		return nil, fmt.Errorf("sslmode must be one of %s", modes)
	}
	if filepath.IsAbs(config.Host) {
		config.SSLMode = pq.SSLModeDisable
	}
	connector, err := pq.NewConnectorConfig(config)
	if err != nil {
		return nil, err
	}
	connector.Dialer(postgresDialer{ctx})
	return sql.OpenDB(pq.ConnectorWithNoticeHandler(connector, func(notice *pq.Error) {
		logf("%s: %s", notice.Severity, notice.Message)
	})), nil
}

// postgresDialer ends sockets with the try, since pq waits for ever on a silent server.
type postgresDialer struct{ ctx context.Context }

func (d postgresDialer) Dial(protocol, address string) (net.Conn, error) {
	if d.ctx.Err() == nil {
		return network.Dial(d.ctx, protocol, address, cancelGrace)
	}
	// The request to cancel a statement comes on a new socket, after the try has ended.
	conn, err := net.DialTimeout(protocol, address, cancelGrace)
	if err == nil {
		time.AfterFunc(cancelGrace, func() { conn.Close() })
	}
	return conn, err
}

func (d postgresDialer) DialTimeout(protocol, address string, _ time.Duration) (net.Conn, error) {
	return d.Dial(protocol, address)
}

func openMySQL(c *api.Connection) (*sql.DB, error) {
	extra := connection.ExtraOf(c)
	config := mysql.NewConfig()
	config.User, config.Passwd, config.DBName = c.Login, c.Password, c.Schema
	config.ParseTime = true
	config.Logger = &mysql.NopLogger{}
	var err error
	if socket := extra.Text("unix_socket"); socket != "" {
		config.Net, config.Addr = "unix", socket
	} else if config.Addr, err = network.Address(c, 3306); err != nil {
		return nil, err
	} else {
		config.Net = "tcp"
	}
	mode := strings.ToUpper(extra.Text("ssl_mode"))
	if mode == "" && extra.Text("verify") != "" {
		mode = "VERIFY_IDENTITY"
	}
	switch mode {
	case "DISABLED":
	case "", "PREFERRED":
		config.TLSConfig = "preferred"
	case "REQUIRED":
		config.TLSConfig = "skip-verify"
	case "VERIFY_CA", "VERIFY_IDENTITY":
		if config.TLS, err = network.TLSConfig(extra); err != nil {
			return nil, err
		}
	default:
		return nil, errors.New("ssl_mode must be DISABLED, PREFERRED, REQUIRED or VERIFY_IDENTITY")
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// sqlitePath is the host, where Airflow keeps it, or what follows sqlite:/// in a URI.
func sqlitePath(c *api.Connection) string { return filepath.Join(c.Host, c.Schema) }

func openSQLite(c *api.Connection) (*sql.DB, error) {
	if sqlitePath(c) == "" {
		return nil, errors.New("it names no file: write sqlite:////path/to/file.db")
	}
	query := url.Values{"_pragma": {"busy_timeout(30000)"}}
	if mode := connection.ExtraOf(c).Text("mode"); mode != "" {
		query.Set("mode", mode)
	}
	return sql.Open("sqlite", "file:"+url.PathEscape(sqlitePath(c))+"?"+query.Encode())
}
