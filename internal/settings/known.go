package settings

import (
	"context"
	"slices"

	"github.com/freshet-dev/freshet/internal/connection"
	"github.com/freshet-dev/freshet/internal/values"
)

// KnownSecrets returns the secrets of all variables and connections, sorted, by which to mask what no runner has seen.
// It leaves out a word that a connection shows anyway, as when "airflow" is both its login and its password:
// that hides nothing, and would match harmless text.
func (s *Service) KnownSecrets(ctx context.Context) ([]string, error) {
	variables, err := s.Store.Read.Variable.Query().All(ctx)
	if err != nil {
		return nil, err
	}
	connections, err := s.Store.Read.Connection.Query().All(ctx)
	if err != nil {
		return nil, err
	}
	var secrets []string
	for _, row := range variables {
		text, err := values.OpenVariable(s.Keys, row)
		if err != nil {
			return nil, err
		}
		if row.Secret {
			secrets = append(secrets, text)
		}
		secrets = append(secrets, connection.SecretsInVariable(text)...)
	}
	shown := map[string]bool{}
	for _, row := range connections {
		c, err := values.OpenConnection(s.Keys, row)
		if err != nil {
			return nil, err
		}
		secrets = append(secrets, connection.Secrets(c)...)
		for _, word := range []string{c.Type, c.Host, c.Login, c.Schema} {
			shown[word] = true
		}
	}
	slices.Sort(secrets)
	return slices.DeleteFunc(secrets, func(secret string) bool { return shown[secret] }), nil
}
