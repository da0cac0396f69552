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
	"github.com/freshet-dev/freshet/internal/revision"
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

// UserChange is what SetUser changes. Nil leaves a part as it is.
type UserChange struct {
	Grants   []*api.Grant
	Disabled *bool
	Subject  *string // of an account at the provider; empty for none

	IfRevision *string // see package revision
}

// SetUser adds or changes a user.
func (a *Access) SetUser(ctx context.Context, name string, change UserChange) (stored *ent.User, _ error) {
	name = UserName(name)
	grants, badGrant := checkGrants(change.Grants)
	account, badSubject := a.accountKey(change.Subject)
	if err := cmp.Or(authz.Require(ctx, authz.Admin, authz.Everything), settings.CheckName("user", name), badGrant, badSubject); err != nil {
		return nil, err
	}
	if name == adminName {
		return nil, api.Errorf(api.BadInput, "the audit log uses the name %s for the admin token: choose another", adminName)
	}
	err := a.state.Write(ctx, func(tx *commit.Tx) error {
		old, err := tx.DB.User.Query().Where(user.Name(name)).First(ctx)
		if err := cmp.Or(ent.MaskNotFound(err), revision.Check("user", name, old, change.IfRevision)); err != nil {
			return err
		}
		before := cmp.Or(old, &ent.User{Grants: grants})
		wanted := ent.User{Grants: before.Grants, Disabled: *cmp.Or(change.Disabled, &before.Disabled), Subject: *cmp.Or(account, &before.Subject)}
		if change.Grants != nil {
			wanted.Grants = grants
		}
		relinked := wanted.Subject != before.Subject
		if relinked {
			if err := checkUnlinked(ctx, tx, wanted.Subject); err != nil {
				return err
			}
		}
		switch {
		case old == nil:
			stored, err = tx.DB.User.Create().SetName(name).SetGrants(wanted.Grants).SetDisabled(wanted.Disabled).SetSubject(wanted.Subject).
				SetCreatedAt(tx.Now).Save(ctx)
		case slices.Equal(wanted.Grants, old.Grants) && wanted.Disabled == old.Disabled && !relinked:
			stored = old
			return nil
		default:
			update := old.Update().SetGrants(wanted.Grants).SetDisabled(wanted.Disabled).SetSubject(wanted.Subject)
			if relinked {
				update.ClearGroups().ClearGroupsExpireAt()
			}
			stored, err = update.Save(ctx)
		}
		if err != nil {
			return err
		}
		// Enabling them again must not revive a session or a link that was the reason for this, and an account that is no longer theirs must not stay signed in.
		if stored.Disabled || relinked && before.Subject != "" {
			if _, err := tx.DB.Token.Delete().Where(token.UserID(stored.ID), token.KindNEQ(apiToken)).Exec(ctx); err != nil {
				return err
			}
		}
		tx.Changed(userChanged, name)
		return tx.Audit("setUser", "", describeUser(stored, relinked))
	})
	return stored, err
}

// accountKey turns a subject at this server's provider into what a user's row holds.
func (a *Access) accountKey(subject *string) (*string, error) {
	switch {
	case subject == nil || *subject == "":
		return subject, nil
	case a.config.OIDC.Issuer == "":
		return nil, api.Errorf(api.BadInput, "a subject belongs to a sign-in provider, and this server has none: start it with --oidc-issuer")
	}
	return new(Account{a.config.OIDC.Issuer, *subject}.key()), checkSubject(*subject)
}

// checkUnlinked refuses an account that signs in as some user already.
func checkUnlinked(ctx context.Context, tx *commit.Tx, account string) error {
	if account == "" {
		return nil
	}
	other, err := tx.DB.User.Query().Where(user.Subject(account)).First(ctx)
	if err == nil {
		return api.Errorf(api.Conflict, "that account signs in as %s: delete or unlink that user first", other.Name)
	}
	return ent.MaskNotFound(err)
}

func describeUser(person *ent.User, relinked bool) string {
	text := person.Name + ": " + describe(person.Grants)
	if person.Disabled {
		text += "; disabled"
	}
	if account := AccountOf(person); relinked && account != nil {
		text += "; linked to the subject " + account.Subject
	} else if relinked {
		text += "; unlinked"
	}
	return text
}

// DeleteUser deletes a user with their tokens and sessions, and reports whether there was one.
func (a *Access) DeleteUser(ctx context.Context, name string) (bool, error) {
	name = UserName(name)
	return a.state.Settings.Administer(ctx, "deleteUser", userChanged, name, func(tx *settings.Tx) (bool, error) {
		count, err := tx.DB.User.Delete().Where(user.Name(name)).Exec(ctx)
		return count > 0, err
	})
}
