package emailaction

import (
	"testing"

	"github.com/wneessen/go-mail/smtp"

	"github.com/freshet-dev/freshet/internal/api"
)

func TestAPasswordNeedsEncryption(t *testing.T) {
	for _, mechanism := range []string{"PLAIN", "LOGIN"} {
		auth := &passwordAuth{connection: &api.Connection{Host: "mail.example.com", Login: "u", Password: "a password"}}
		if _, _, err := auth.Start(&smtp.ServerInfo{Name: "mail.example.com", Auth: []string{mechanism}}); err == nil {
			t.Errorf("%s started with no TLS", mechanism)
		}
	}
}
