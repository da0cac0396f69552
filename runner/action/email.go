package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	netmail "net/mail"
	"strings"

	"github.com/wneessen/go-mail"

	"github.com/freshet-dev/freshet/internal/connection"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/runner/action/emailaction"
	"github.com/freshet-dev/freshet/runner/action/network"
)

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
	if err := emailaction.Send(ctx, c, message); err != nil {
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
	usualSubject, usualBody := emailaction.DefaultText(t.Work)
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
