package sqlaction

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"

	_ "modernc.org/sqlite" // registers the driver

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/connection"
)

func openSQLite(ctx context.Context, c *api.Connection) (session, error) {
	// The path is the host, where Airflow keeps it, or what follows sqlite:/// in a URI.
	path := filepath.Join(c.Host, c.Schema)
	if path == "" {
		return nil, errors.New("it names no file: write sqlite:////path/to/file.db")
	}
	query := url.Values{"_pragma": {"busy_timeout(30000)"}}
	if mode := connection.ExtraOf(c).Text("mode"); mode != "" {
		query.Set("mode", mode)
	}
	db, err := sql.Open("sqlite", "file:"+url.PathEscape(path)+"?"+query.Encode())
	if err != nil {
		return nil, err
	}
	s, err := connectDriver(ctx, db)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w (an absolute path is written sqlite:////path)", path, err)
	}
	return sqliteSession{s}, nil
}
