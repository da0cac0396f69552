package action

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/connection"
	"github.com/freshet-dev/freshet/internal/mask"
	"github.com/freshet-dev/freshet/runner/action/emailaction"
	"github.com/freshet-dev/freshet/runner/action/httpaction"
	"github.com/freshet-dev/freshet/runner/action/network"
	"github.com/freshet-dev/freshet/runner/action/sftpaction"
	"github.com/freshet-dev/freshet/runner/action/sqlaction"
)

const tryConnectionTimeout = 15 * time.Second

// TryConnection uses a connection as a task of its type would, and changes nothing there. It says what it did, or why it failed.
func TryConnection(ctx context.Context, c *api.Connection) (message string, ok bool) {
	ctx, cancel := context.WithTimeout(ctx, tryConnectionTimeout)
	defer cancel()
	message, err := tryByType(ctx, c)
	if err != nil && ctx.Err() != nil {
		message = fmt.Sprintf("there was no answer within %s", tryConnectionTimeout)
	} else if err != nil {
		message = err.Error()
	}
	var secrets mask.Set
	for _, secret := range connection.Secrets(c) {
		secrets.Add(secret)
	}
	return secrets.String(message), err == nil
}

func tryByType(ctx context.Context, c *api.Connection) (string, error) {
	if dialect, err := sqlaction.DialectOf(c); err == nil {
		if _, err := os.Stat(filepath.Join(c.Host, c.Schema)); err != nil && c.Type == "sqlite" { // opening it would make the file
			return "", err
		}
		_, err := sqlaction.Script{Connection: c, Dialect: dialect, Text: "SELECT 1", Logf: func(string, ...any) {}}.Run(ctx)
		return "connected, and ran SELECT 1", err
	}
	switch c.Type {
	case "http", "https":
		return httpaction.TryConnection(ctx, c)
	case "smtp", "smtps":
		return "connected to the mail server, and sent nothing", emailaction.TryConnection(ctx, c)
	case "sftp", "ssh":
		_, err := sftpaction.Open(ctx, c) // it closes with ctx
		return "signed in, and opened SFTP", err
	}
	if c.Host == "" || c.Port == 0 {
		return "", fmt.Errorf("a connection of the type %q can be tried only if it has a host and a port", c.Type)
	}
	address, noHost := network.Address(c, 0)
	_, err := network.Dial(ctx, "tcp", address)
	return address + " takes connections; the login and the password were not tried", cmp.Or(noHost, err)
}
