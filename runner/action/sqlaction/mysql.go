package sqlaction

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/connection"
	"github.com/freshet-dev/freshet/runner/action/network"
)

type mysqlSession struct {
	*driverSession
	id     int64
	schema string // the database that it began in
	try    context.Context
	logf   logFunc
}

func openMySQL(ctx context.Context, logf logFunc, c *api.Connection) (session, error) {
	extra := connection.ExtraOf(c)
	config := mysql.NewConfig()
	config.User, config.Passwd, config.DBName = c.Login, c.Password, c.Schema
	config.ParseTime = true
	config.Logger = &mysql.NopLogger{}
	config.Net, config.Addr = "unix", extra.Text("unix_socket")
	var err error
	if config.Addr == "" {
		config.Net = "tcp"
		if config.Addr, err = network.Address(c, 3306); err != nil {
			return nil, err
		}
	}
	if config.TLS, config.AllowFallbackToPlaintext, err = mysqlTLS(extra, logf); err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	s := &mysqlSession{schema: c.Schema, try: ctx, logf: logf}
	if s.driverSession, err = connectDriver(ctx, sql.OpenDB(connector)); err != nil {
		return nil, err
	}
	if err := s.conn.QueryRowContext(ctx, "SELECT CONNECTION_ID()").Scan(&s.id); err != nil {
		s.driverSession.close()
		return nil, err
	}
	return s, nil
}

// run also counts the rows that CREATE TABLE ... SELECT copies, which SQLite does not tell.
func (s *mysqlSession) run(ctx context.Context, next statement, result *rowSet) (changed int64, err error) {
	if next.verb == "CREATE" && next.opening == "TABLE" && next.hasFrom {
		return s.exec(ctx, next)
	}
	return s.driverSession.run(ctx, next, result)
}

// close also ends the statement of a stopped try, since MySQL goes on with it after its client has left.
func (s *mysqlSession) close() {
	defer s.driverSession.close()
	if s.try.Err() == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.try), cancelGrace)
	defer cancel()
	if _, err := s.db.ExecContext(ctx, fmt.Sprintf("KILL %d", s.id)); err != nil {
		s.logf("The statement may still be running on the server: %v", err)
	}
}

// mysqlTLS follows ssl_mode as MySQL's own client does. A nil config is no TLS, and optional lets a server go without it.
func mysqlTLS(extra connection.Extra, logf logFunc) (config *tls.Config, optional bool, err error) {
	ssl := extra.Object("ssl")
	setting := func(name string) string { return cmp.Or(ssl.Text(name), extra.Text("ssl_"+name)) }
	if config, err = network.TLSConfig(extra); err != nil {
		return nil, false, err
	}
	authorities, err := mysqlAuthorities(setting("ca"), setting("capath"))
	if err != nil {
		return nil, false, err
	}
	config.RootCAs = cmp.Or(authorities, config.RootCAs)
	if cert := setting("cert"); cert != "" {
		pair, err := tls.LoadX509KeyPair(cert, cmp.Or(setting("key"), cert))
		if err != nil {
			return nil, false, fmt.Errorf("read ssl.cert and ssl.key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}

	mode := strings.ToUpper(extra.Text("ssl_mode"))
	switch {
	case mode != "":
	case extra.Text("verify") != "":
		mode = "VERIFY_IDENTITY"
	case authorities != nil:
		mode = "VERIFY_CA"
	default:
		mode = "PREFERRED"
	}
	switch mode {
	case "DISABLED":
		return nil, false, nil
	case "PREFERRED", "REQUIRED":
		if config.RootCAs != nil {
			logf("The server's certificate is not checked, since ssl_mode is %s: set it to VERIFY_CA", mode)
		}
		config.InsecureSkipVerify = true
	case "VERIFY_CA":
		// Anyone can get a certificate from the system's authorities, so with those the name is checked too.
		if config.RootCAs != nil {
			config.InsecureSkipVerify, config.VerifyConnection = true, signedBy(config.RootCAs)
		}
	case "VERIFY_IDENTITY":
	default:
		return nil, false, errors.New("ssl_mode must be DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY")
	}
	return config, mode == "PREFERRED", nil
}

// mysqlAuthorities reads the certificates in a file and in a folder. It returns nil if neither is named.
func mysqlAuthorities(file, folder string) (*x509.CertPool, error) {
	var files []string
	if folder != "" {
		// OpenSSL reads only the files that are named for a hash, as "openssl rehash" makes them.
		files, _ = filepath.Glob(filepath.Join(folder, "????????.[0-9]"))
		if len(files) == 0 {
			return nil, fmt.Errorf("%s, which ssl.capath names, has no certificate that \"openssl rehash\" has linked", folder)
		}
	}
	if file != "" {
		files = append(files, file)
	}
	if len(files) == 0 {
		return nil, nil
	}
	return network.ReadAuthorities("ssl", files...)
}

// signedBy checks a server's chain and not its name. Managed servers are often reached by an address that their certificate lacks.
func signedBy(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		_, err := state.PeerCertificates[0].Verify(options)
		return err
	}
}
