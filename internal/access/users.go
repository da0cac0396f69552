package access

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/token"
	"github.com/freshet-dev/freshet/ent/user"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/settings"
)

// UserName returns a user's name as it is stored.
func UserName(name string) string { return strings.ToLower(name) }

// checkGrants returns grants as they are stored.
func checkGrants(given []*api.Grant) ([]api.Grant, error) {
	grants, patterns := make([]api.Grant, len(given)), make([]string, len(given))
	for i, grant := range given {
		grants[i], patterns[i] = api.Grant{Role: strings.ToUpper(grant.Role), Dags: grant.Dags}, grant.Dags
		if authz.Roles[grants[i].Role] == nil {
			return nil, api.Errorf(api.BadInput, "there is no role %q", grant.Role)
		}
	}
	return grants, authz.CheckPatterns(patterns)
}

func describe(grants []api.Grant) string {
	words := make([]string, len(grants))
	for i, grant := range grants {
		words[i] = grant.Role + " of " + grant.Dags
	}
	return cmp.Or(strings.Join(words, ", "), "no role")
}

// SetUser adds or changes a user. Nil leaves a part as it is.
func (a *Access) SetUser(ctx context.Context, name string, given []*api.Grant, disabled *bool) (stored *ent.User, _ error) {
	name = UserName(name)
	grants, err := checkGrants(given)
	if err := cmp.Or(authz.Require(ctx, authz.Admin, authz.Everything), settings.CheckName("user", name), err); err != nil {
		return nil, err
	}
	if name == adminName {
		return nil, api.Errorf(api.BadInput, "the audit log uses the name %s for the admin token: choose another", adminName)
	}
	err = a.state.Write(ctx, func(tx *commit.Tx) error {
		old, err := tx.DB.User.Query().Where(user.Name(name)).First(ctx)
		switch {
		case ent.IsNotFound(err):
			stored, err = tx.DB.User.Create().SetName(name).SetGrants(grants).SetNillableDisabled(disabled).SetCreatedAt(tx.Now).Save(ctx)
		case err != nil:
		case (given == nil || slices.Equal(grants, old.Grants)) && (disabled == nil || *disabled == old.Disabled):
			stored = old
			return nil
		case given == nil:
			stored, err = old.Update().SetNillableDisabled(disabled).Save(ctx)
		default:
			stored, err = old.Update().SetNillableDisabled(disabled).SetGrants(grants).Save(ctx)
		}
		if err != nil {
			return err
		}
		subject := name + ": " + describe(stored.Grants)
		if stored.Disabled {
			subject += "; disabled"
			// Enabling them again must not revive a session or a link that was the reason for this.
			if _, err := tx.DB.Token.Delete().Where(token.UserID(stored.ID), token.KindNEQ(apiToken)).Exec(ctx); err != nil {
				return err
			}
		}
		tx.Changed(userChanged, name)
		return tx.Audit("setUser", "", subject)
	})
	return stored, err
}

// DeleteUser deletes a user with their tokens and sessions, and reports whether there was one.
func (a *Access) DeleteUser(ctx context.Context, name string) (bool, error) {
	name = UserName(name)
	return a.state.Settings.Administer(ctx, "deleteUser", userChanged, name, func(tx *settings.Tx) (bool, error) {
		count, err := tx.DB.User.Delete().Where(user.Name(name)).Exec(ctx)
		return count > 0, err
	})
}
