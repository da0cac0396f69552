// Package airflowdb reads the metadata database of Airflow 2 or 3, on PostgreSQL, MySQL or SQLite, and the files of Airflow's
// export commands. It turns them into the batches that a server imports.
//
// It never writes to the database: its one transaction, or on SQLite its file, is read-only. It holds a few pages of rows at a
// time, whatever the size of the history. No error repeats a password or a value.
package airflowdb

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/lib/pq"
	_ "modernc.org/sqlite" // the driver
)

const connectLimit = 15 * time.Second

// DB is an open database. It is for one goroutine.
type DB struct {
	Major int // of Airflow's version

	pool *sql.DB
	from interface {
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	}
	end      func() error
	numbered bool // its placeholders are $1, $2 and so on
	words    *strings.Replacer

	hasDatasets, hasAliases, hasNotes bool
}

// Open connects to a database, given as Airflow's sql_alchemy_conn or as the path of a SQLite file.
// On PostgreSQL and MySQL all that is then read is of one moment.
func Open(ctx context.Context, address string) (*DB, error) {
	address = strings.TrimSpace(address)
	scheme, rest, isURL := strings.Cut(address, "://")
	scheme, _, _ = strings.Cut(scheme, "+")
	db := &DB{end: func() error { return nil }}
	var err error
	switch {
	case !isURL:
		db.pool, err = openSQLite(address)
	case scheme == "sqlite":
		path, _, _ := strings.Cut(strings.TrimPrefix(rest, "/"), "?")
		db.pool, err = openSQLite(path)
	case scheme == "postgres" || scheme == "postgresql":
		db.pool, err = openPostgres(rest)
		db.numbered = true
	case scheme == "mysql" || scheme == "mariadb":
		db.pool, err = openMySQL(rest)
	default:
		err = errors.New("the URL must start with postgresql://, mysql:// or sqlite://, as Airflow's sql_alchemy_conn does")
	}
	if err != nil {
		return nil, err
	}
	db.from = db.pool
	if isURL && scheme != "sqlite" { // on SQLite a long read would keep Airflow from writing
		tx, err := db.pool.BeginTx(ctx, &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead})
		if err != nil {
			db.Close()
			return nil, fmt.Errorf("connect to Airflow's database: %w", err)
		}
		db.from, db.end = tx, tx.Rollback
	}
	if err := db.learnSchema(ctx, isURL && scheme != "sqlite"); err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

// Close ends the reading.
func (db *DB) Close() {
	_ = db.end() // nothing was written
	_ = db.pool.Close()
}

func openSQLite(path string) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("open the SQLite file (in a URL, an absolute path follows four slashes): %w", errors.Unwrap(err))
	}
	return sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: "mode=ro&_pragma=busy_timeout(30000)&_pragma=query_only(1)"}).String())
}

// parseURL reads what follows the scheme. As in SQLAlchemy, a password may hold any character but @ as it is.
func parseURL(rest string) (*url.URL, error) {
	var user *url.Userinfo
	if who, place, found := strings.Cut(rest, "@"); found {
		unescape := func(text string) string {
			plain, _ := url.PathUnescape(text)
			return cmp.Or(plain, text)
		}
		name, password, hasPassword := strings.Cut(who, ":")
		user, rest = url.User(unescape(name)), place
		if hasPassword {
			user = url.UserPassword(unescape(name), unescape(password))
		}
	}
	parsed, err := url.Parse("db://" + rest)
	if err != nil || parsed.User != nil {
		return nil, errors.New("the URL is not well formed: check its host and port, and write an @ in its password as %40")
	}
	parsed.User = user
	return parsed, nil
}

func openPostgres(rest string) (*sql.DB, error) {
	address, err := parseURL(rest)
	if err != nil {
		return nil, err
	}
	options := address.Query()
	for name := range options {
		if strings.HasPrefix(name, "keepalives") { // libpq's own, which Airflow's docs recommend
			options.Del(name)
		}
	}
	options.Set("sslmode", cmp.Or(options.Get("sslmode"), os.Getenv("PGSSLMODE"), "prefer"))
	options.Set("connect_timeout", cmp.Or(options.Get("connect_timeout"), fmt.Sprint(connectLimit.Seconds())))
	address.Scheme, address.RawQuery = "postgres", options.Encode()
	connector, err := pq.NewConnector(address.String())
	if err != nil {
		return nil, fmt.Errorf("read the URL's options: %w", err)
	}
	return sql.OpenDB(connector), nil
}

func openMySQL(rest string) (*sql.DB, error) {
	address, err := parseURL(rest)
	if err != nil {
		return nil, err
	}
	options, config := address.Query(), mysql.NewConfig()
	config.User, config.DBName, config.Timeout = address.User.Username(), strings.TrimPrefix(address.Path, "/"), connectLimit
	config.Passwd, _ = address.User.Password()
	config.Net, config.Addr = "tcp", net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "3306"))
	if socket := options.Get("unix_socket"); socket != "" {
		config.Net, config.Addr = "unix", socket
	}
	config.ParseTime, config.InterpolateParams, config.Params = true, true, map[string]string{"time_zone": "'+00:00'"}
	if config.TLS, config.AllowFallbackToPlaintext, err = mysqlTLS(address.Hostname(), options); err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// mysqlTLS follows ssl_mode as MySQL's own client does, but checks the host's name whenever it checks the certificate.
func mysqlTLS(host string, options url.Values) (_ *tls.Config, optional bool, err error) {
	mode, authority := strings.ToUpper(options.Get("ssl_mode")), options.Get("ssl_ca")
	config := &tls.Config{ServerName: host, InsecureSkipVerify: authority == "" && !strings.HasPrefix(mode, "VERIFY")}
	if mode == "DISABLED" {
		return nil, false, nil
	}
	if authority != "" {
		if config.RootCAs, err = readAuthority(authority); err != nil {
			return nil, false, err
		}
	}
	if certificate := options.Get("ssl_cert"); certificate != "" {
		pair, err := tls.LoadX509KeyPair(certificate, cmp.Or(options.Get("ssl_key"), certificate))
		if err != nil {
			return nil, false, fmt.Errorf("read ssl_cert: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, authority == "" && (mode == "" || mode == "PREFERRED"), nil
}

func readAuthority(path string) (*x509.CertPool, error) {
	text, err := os.ReadFile(path)
	pool := x509.NewCertPool()
	if err == nil && !pool.AppendCertsFromPEM(text) {
		err = errors.New("it holds no certificate")
	}
	if err != nil {
		return nil, fmt.Errorf("read ssl_ca: %w", err)
	}
	return pool, nil
}

// learnSchema tells the versions apart by their tables and columns. Queries are written with words in braces for what differs.
func (db *DB) learnSchema(ctx context.Context, hasCatalog bool) error {
	db.words = strings.NewReplacer()
	query := "SELECT name FROM sqlite_master WHERE type = 'table'"
	if db.numbered {
		query = "SELECT table_name FROM information_schema.tables WHERE table_schema = ANY (current_schemas(false))"
	} else if hasCatalog {
		query = "SELECT table_name FROM information_schema.tables WHERE table_schema = database()"
	}
	tables, err := column[string](ctx, db, query)
	if err != nil {
		return err
	}
	has := func(table string) bool { return slices.Contains(tables, table) }
	switch {
	case !has("dag_run") || !has("task_instance"):
		return errors.New("this is not Airflow's database, or this user may not read it: it has no table dag_run")
	case !has("task_map"):
		return errors.New("this database is of an Airflow before 2.3: upgrade a copy of it with airflow db migrate, and import that")
	case has("asset"):
		db.Major, db.words = 3, strings.NewReplacer("{dataset}", "asset", "{date}", "coalesce(r.logical_date, r.run_after)", "{own_date}", "r.logical_date", "{current}", "NOT d.is_stale")
	default:
		db.Major, db.words = 2, strings.NewReplacer("{dataset}", "dataset", "{date}", "r.execution_date", "{own_date}", "r.execution_date", "{current}", "d.is_active")
	}
	db.hasDatasets, db.hasAliases, db.hasNotes = has(db.words.Replace("{dataset}_event")), has(db.words.Replace("{dataset}_alias")), has("dag_run_note")
	return nil
}

// each scans every row of a query into the same places, and calls then. That must not query the database itself.
func (db *DB) each(ctx context.Context, query string, args, into []any, then func() error) error {
	query = db.words.Replace(query)
	if db.numbered {
		parts := strings.Split(query, "?")
		for i := 1; i < len(parts); i++ {
			parts[i] = "$" + strconv.Itoa(i) + parts[i]
		}
		query = strings.Join(parts, "")
	}
	rows, err := db.from.QueryContext(ctx, query, args...)
	if err != nil {
		return fmt.Errorf("read Airflow's database: %w", err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return fmt.Errorf("read Airflow's database: %w", err)
		}
		if err := then(); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return fmt.Errorf("read Airflow's database: %w", err)
	}
	return nil
}

func column[T any](ctx context.Context, db *DB, query string, args ...any) (all []T, _ error) {
	var value T
	err := db.each(ctx, query, args, []any{&value}, func() error {
		all = append(all, value)
		return nil
	})
	return all, err
}

// marks returns the placeholders of a list.
func marks(count int) string { return "(" + strings.Repeat(",?", count)[1:] + ")" }

// moment is a time that may be null. SQLite gives text, in UTC, where it does not know a column's type.
type moment struct{ time.Time }

func (m *moment) Scan(value any) (err error) {
	switch value := value.(type) {
	case nil:
		m.Time = time.Time{}
	case time.Time:
		m.Time = value.UTC()
	default:
		m.Time, err = time.Parse(time.DateTime, fmt.Sprintf("%s", value))
	}
	return err
}

func (m moment) microseconds() int64 {
	if m.IsZero() {
		return 0
	}
	return m.UnixMicro()
}

// Dag is how a DAG stands in Airflow.
type Dag struct {
	Name    string
	Active  bool // its file is there, and it is not paused
	Running int  // task instances that a worker has, or is about to
	// Deferred counts the task instances that have started work elsewhere, such as a job, and wait for it with no worker.
	// A new try would start that work again. Sensors only look, and a triggered run is adopted, so neither counts.
	Deferred int
}

// Dags lists the DAGs, by name.
func (db *DB) Dags(ctx context.Context) (dags []Dag, _ error) {
	var d Dag
	busy := map[string]Dag{}
	err := db.each(ctx, `SELECT dag_id, count(CASE WHEN state IN ('queued', 'running', 'restarting') THEN 1 END),
		count(CASE WHEN state IN ('deferred', 'scheduled') AND next_method IS NOT NULL AND operator NOT LIKE '%Sensor%' AND operator <> 'TriggerDagRunOperator' THEN 1 END)
		FROM task_instance WHERE state IN ('queued', 'running', 'restarting', 'deferred', 'scheduled') GROUP BY dag_id`, nil,
		[]any{&d.Name, &d.Running, &d.Deferred}, func() error {
			busy[d.Name] = d
			return nil
		})
	if err != nil {
		return nil, err
	}
	err = db.each(ctx, "SELECT d.dag_id, CASE WHEN {current} AND NOT d.is_paused THEN 1 ELSE 0 END FROM dag d", nil, []any{&d.Name, &d.Active}, func() error {
		d.Running, d.Deferred = busy[d.Name].Running, busy[d.Name].Deferred
		dags = append(dags, d)
		return nil
	})
	slices.SortFunc(dags, func(a, b Dag) int { return strings.Compare(a.Name, b.Name) })
	return dags, err
}

// SchedulerSeenAt returns the latest heartbeat of a scheduler that has not said that it stopped, or the zero time.
func (db *DB) SchedulerSeenAt(ctx context.Context) (time.Time, error) {
	seen, err := column[moment](ctx, db, "SELECT max(latest_heartbeat) FROM job WHERE job_type = 'SchedulerJob' AND state = 'running'")
	if err != nil {
		return time.Time{}, err
	}
	return seen[0].Time, nil
}
