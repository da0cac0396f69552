// Package emailaction sends email through a connection's SMTP server, and words a callback's default email. It knows nothing of tries.
package emailaction

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/connection"
	"github.com/freshet-dev/freshet/runner/action/network"
)

const implicitTLSPort = 465

// Send sends a message through a connection's server.
func Send(ctx context.Context, c *api.Connection, message *mail.Msg) error {
	err := withClient(ctx, c, func(ctx context.Context, client *mail.Client) error {
		return client.DialAndSendWithContext(ctx, message)
	})
	if message.IsDelivered() { // a failed QUIT must not send it twice
		return nil
	}
	return err
}

// TryConnection connects and signs in, and sends nothing.
func TryConnection(ctx context.Context, c *api.Connection) error {
	return withClient(ctx, c, func(ctx context.Context, client *mail.Client) error { return client.DialWithContext(ctx) })
}

// withClient gives use a client of a connection's server, and closes its socket afterwards.
func withClient(ctx context.Context, c *api.Connection, use func(context.Context, *mail.Client) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	extra := connection.ExtraOf(c)
	implicit := c.Type == "smtps" || c.Port == implicitTLSPort && !extra.Is("disable_ssl", true)
	port := 587
	if implicit {
		port = implicitTLSPort
	}
	address, err := network.Address(c, port)
	if err != nil {
		return err
	}
	config, err := network.TLSConfig(extra)
	if err != nil {
		return err
	}
	config.ServerName = c.Host

	policy := mail.TLSMandatory
	if implicit || extra.Is("disable_tls", true) {
		policy = mail.NoTLS
	}
	options := []mail.Option{
		mail.WithTLSPolicy(policy), mail.WithTLSConfig(config), mail.WithTimeout(network.ConnectTimeout),
		mail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) {
			conn, err := network.Dial(ctx, "tcp", address)
			if err == nil && implicit {
				conn = tls.Client(conn, config)
			}
			return conn, err
		}),
	}
	if c.Password != "" {
		options = append(options, mail.WithSMTPAuthCustom(&passwordAuth{connection: c}))
	}
	client, err := mail.NewClient(c.Host, options...)
	if err != nil {
		return err
	}
	err = use(ctx, client)
	if err != nil && strings.Contains(err.Error(), "does not support STARTTLS") {
		return fmt.Errorf("%s offers no STARTTLS: to send unencrypted, set disable_tls=true in extra", address)
	}
	return err
}

// passwordAuth signs in by PLAIN, or by LOGIN where that is all there is. Both refuse to send
// the password unencrypted to any host but localhost.
type passwordAuth struct {
	smtp.Auth
	connection *api.Connection
}

func (a *passwordAuth) Start(server *smtp.ServerInfo) (string, []byte, error) {
	c := a.connection
	a.Auth = smtp.LoginAuth(c.Login, c.Password, c.Host, false)
	if slices.Contains(server.Auth, "PLAIN") {
		a.Auth = smtp.PlainAuth("", c.Login, c.Password, c.Host, false)
	}
	return a.Auth.Start(server)
}
