// Package revision lets an admin change a setting only if it is still as they saw it.
//
// A revision is a digest of what can be set, so it needs no column, and holds nothing from which a secret could be guessed.
// The revision of a row that does not exist is empty. Check belongs in the transaction that makes the change.
package revision

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

// Row is a setting that has a revision.
type Row interface {
	ent.Variable | ent.Connection | ent.WebhookTarget | ent.Pool | ent.User | ent.UserGroup
}

// Of returns a row's revision. Rows with sealed parts go by the time of their last change, which a new key leaves as it is.
func Of[R Row](row *R) string {
	if row == nil {
		return ""
	}
	var parts []any
	switch row := any(row).(type) {
	case *ent.Variable:
		parts = []any{row.ID, row.UpdatedAt.UnixMicro()}
	case *ent.Connection:
		parts = []any{row.ID, row.UpdatedAt.UnixMicro()}
	case *ent.WebhookTarget:
		parts = []any{row.ID, row.UpdatedAt.UnixMicro()}
	case *ent.Pool:
		parts = []any{row.ID, row.Slots, row.Description}
	case *ent.User:
		parts = []any{row.ID, append([]api.Grant{}, row.Grants...), row.Disabled, row.Subject}
	case *ent.UserGroup:
		parts = []any{row.ID, row.Grants, row.Description}
	}
	sum := sha256.Sum256(jsontext.Must(parts))
	return hex.EncodeToString(sum[:8])
}

// Check refuses to change a row, which is nil if there is none, unless it has the expected revision. Nil expects nothing.
func Check[R Row](kind, name string, row *R, expected *string) error {
	switch {
	case expected == nil || *expected == Of(row):
		return nil
	case *expected == "":
		return api.InField("name", api.Errorf(api.Conflict, "there is already a %s named %s: edit that one, or choose another name", kind, name))
	case row == nil:
		return api.Errorf(api.Conflict, "the %s %s has been deleted since you read it", kind, name)
	}
	return api.Errorf(api.Conflict, "someone has changed the %s %s since you read it: open it again, and repeat your change", kind, name)
}
