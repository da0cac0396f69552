// Package settings owns variables, connections, and the values that all servers share, such as the keys that secrets are sealed with.
//
// Every stored secret goes through Seal, and lies in one of sealedColumns, so that a rotation reaches them all.
package settings

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/setting"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/secret"
)

// Service changes settings.
type Service struct {
	commit.Subject[*Tx]
	Keys *secret.Keyring
}

// Tx is the settings' side of a transaction.
type Tx struct {
	*commit.Tx
	keys *secret.Keyring
}

// New adds the settings to a writer.
func New(w *commit.Writer, keys *secret.Keyring) *Service {
	return &Service{commit.NewSubject(w, &Tx{w.Tx(), keys}, commit.Hooks{}), keys}
}

// SharedSecret returns random bytes that every server on this database has under this name.
func (s *Service) SharedSecret(ctx context.Context, name string) (value []byte, err error) {
	err = s.Write(ctx, func(tx *Tx) error {
		row, err := tx.DB.Setting.Query().Where(setting.Name(name)).First(ctx)
		if ent.IsNotFound(err) {
			row, err = tx.DB.Setting.Create().SetName(name).SetValue([]byte(rand.Text() + rand.Text())).Save(ctx)
		}
		if err != nil {
			return fmt.Errorf("read the key for %s: %w", name, err)
		}
		value = row.Value
		return nil
	})
	return value, err
}
