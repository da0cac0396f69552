package action

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	netmail "net/mail"
	"slices"
	"strings"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/connection"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/runner/action/network"
)

const implicitTLSPort = 465

func runEmail(ctx context.Context, t *Try) error {
	spec := t.Work.Task.Email
	c, err := t.connectionFor("email.connection", cmp.Or(spec.Connection, "smtp_default"))
	if err != nil {
		return err
	}
	message, err := composeEmail(t, spec)
	if err != nil {
		return err
	}
	if message.From(cmp.Or(connection.ExtraOf(c).Text("from_email"), c.Login)) != nil {
		return network.WrapError(c, errors.New("it names no sender: set from_email in its extra to an address"))
	}
	if err := sendEmail(ctx, c, message); err != nil {
		return network.WrapError(c, err)
	}
	t.Logf("Sent to %s", strings.Join(message.GetToString(), ", "))
	return nil
}

func composeEmail(t *Try, spec *dag.Email) (*mail.Msg, error) {
	r := t.Render()
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	for i, src := range spec.To {
		field := fmt.Sprintf("email.to[%d]", i)
		list, err := r.Header(field, src)
		if err != nil {
			return nil, err
		}
		addresses, err := netmail.ParseAddressList(list)
		if err != nil {
			return nil, fmt.Errorf("%s: %q is not a list of addresses: %w", field, list, err)
		}
		for _, address := range addresses {
			message.AddToMailAddress(address)
		}
	}
	// An alert whose subject quotes an error of several lines must still go out, so the lines are joined, not refused.
	subject, err := r.Text("email.subject", spec.Subject)
	if err != nil {
		return nil, err
	}
	body, err := r.Text("email.body", spec.Body)
	usualSubject, usualBody := defaultEmail(t.Work)
	if spec.Subject == "" {
		subject = usualSubject
	}
	if spec.Body == "" {
		body = usualBody
	}
	message.Subject(strings.Join(strings.Fields(subject), " "))
	message.SetBodyString(mail.TypeTextPlain, body)
	return message, err
}

func sendEmail(ctx context.Context, c *api.Connection, message *mail.Msg) error {
	err := withMailClient(ctx, c, func(ctx context.Context, client *mail.Client) error {
		return client.DialAndSendWithContext(ctx, message)
	})
	if message.IsDelivered() { // a failed QUIT must not send it twice
		return nil
	}
	return err
}

// withMailClient gives use a client of a connection's server, and closes its socket afterwards.
func withMailClient(ctx context.Context, c *api.Connection, use func(context.Context, *mail.Client) error) error {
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
