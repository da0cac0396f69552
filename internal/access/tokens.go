package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/token"
	"github.com/freshet-dev/freshet/ent/user"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/settings"
)

// How long tokens last.
const (
	day         = 24 * time.Hour
	tokenLife   = 90 * day
	linkLife    = day
	maxLinkLife = 7 * day
	sessionLife = 7 * day
)

// draft begins the row of a new token, and returns its text. It also drops the sessions and links that have expired.
func (a *Access) draft(ctx context.Context, tx *commit.Tx, kind, name string, expiresAt time.Time) (string, *ent.TokenCreate, error) {
	if !expiresAt.After(tx.Now) {
		return "", nil, api.Errorf(api.BadInput, "expiresAt must be in the future")
	}
	_, err := tx.DB.Token.Delete().Where(token.KindNEQ(apiToken), token.ExpiresAtLT(tx.Now)).Exec(ctx)
	text := kind + rand.Text() + rand.Text()
	return text, tx.DB.Token.Create().SetKind(kind).SetName(name).SetHash(a.hash(text)).SetCreatedBy(authz.Caller(ctx).Name).
		SetCreatedAt(tx.Now).SetExpiresAt(expiresAt.UTC().Truncate(time.Microsecond)), err
}

// MayCreateTokens reports whether a caller may make API tokens. An API token that is no admin's may not, or it could outlive itself.
func MayCreateTokens(caller *authz.Principal) bool {
	return caller.UserID != 0 || caller.Can(authz.Admin, authz.Everything)
}

// CreateToken makes an API token, and returns its text and its ID.
func (a *Access) CreateToken(ctx context.Context, name string, given []*api.Grant, expiresAt *time.Time) (text string, id int, _ error) {
	caller := authz.Caller(ctx)
	if !MayCreateTokens(caller) {
		return "", 0, api.Errorf(api.Forbidden, "%s cannot make tokens: sign in as a user, or ask an admin", caller.Name)
	}
	grants, err := checkGrants(given)
	if err := cmp.Or(settings.CheckName("token", name), err); err != nil {
		return "", 0, err
	}
	if len(grants) == 0 && (given != nil || caller.UserID == 0) {
		return "", 0, api.Errorf(api.BadInput, "the token needs at least one grant, such as the role viewer")
	}
	if at := slices.IndexFunc(grants, func(grant api.Grant) bool { return !caller.Covers(grant) }); at >= 0 {
		return "", 0, api.Errorf(api.Forbidden, "%s is not %s, and so cannot make a token that is", caller.Name, describe(grants[at:at+1]))
	}
	err = a.state.Write(ctx, func(tx *commit.Tx) error {
		made, create, err := a.draft(ctx, tx, apiToken, name, *cmp.Or(expiresAt, new(tx.Now.Add(tokenLife))))
		if err != nil {
			return err
		}
		allows := "as its user"
		if given != nil {
			allows = describe(grants)
			create.SetGrants(grants)
		}
		if given == nil || !caller.Can(authz.Admin, authz.Everything) {
			create.SetUserID(caller.UserID)
		}
		row, err := create.Save(ctx)
		if err != nil {
			return fmt.Errorf("store token %q: %w", name, err)
		}
		text, id = made, row.ID
		tx.Changed(tokenChanged, strconv.Itoa(id))
		return tx.Audit("createToken", "", fmt.Sprintf("%s (%d): %s", name, id, allows))
	})
	return text, id, err
}

// RevokeToken ends an API token, and the sessions that were opened with it.
func (a *Access) RevokeToken(ctx context.Context, id int) error {
	owned, err := ownTokens(ctx)
	if err != nil {
		return err
	}
	return a.state.Write(ctx, func(tx *commit.Tx) error {
		row, err := tx.DB.Token.Query().Where(token.ID(id), owned).Only(ctx)
		if ent.IsNotFound(err) {
			return api.Errorf(api.NotFound, "there is no token with ID %d, or it is not yours", id)
		} else if err != nil || row.RevokedAt != nil {
			return err
		}
		if err := row.Update().SetRevokedAt(tx.Now).Exec(ctx); err != nil {
			return fmt.Errorf("revoke token %d: %w", id, err)
		}
		tx.Changed(tokenChanged, strconv.Itoa(id))
		return tx.Audit("revokeToken", "", fmt.Sprintf("%s (%d)", row.Name, id))
	})
}

// CreateSignInLink makes a link that signs a user in once.
func (a *Access) CreateSignInLink(ctx context.Context, name string, expiresAt *time.Time) (link string, until time.Time, _ error) {
	if err := cmp.Or(authz.Require(ctx, authz.Admin, authz.Everything), settings.CheckName("user", name)); err != nil {
		return "", until, err
	}
	err := a.state.Write(ctx, func(tx *commit.Tx) error {
		person, err := tx.DB.User.Query().Where(user.Name(UserName(name))).Only(ctx)
		until = *cmp.Or(expiresAt, new(tx.Now.Add(linkLife)))
		switch {
		case ent.IsNotFound(err):
			return api.Errorf(api.NotFound, "there is no user %q: add them first", name)
		case err != nil:
			return err
		case person.Disabled:
			return api.Errorf(api.Conflict, "user %s is disabled", person.Name)
		case until.Sub(tx.Now) > maxLinkLife:
			return api.Errorf(api.BadInput, "a sign-in link may last a week at most")
		}
		text, create, err := a.draft(ctx, tx, signInLink, "", until)
		if err == nil {
			err = create.SetUserID(person.ID).Exec(ctx)
		}
		if err != nil {
			return err
		}
		link = a.state.PublicURL + "/#token=" + text
		return tx.Audit("createSignInLink", "", person.Name)
	})
	return link, until, err
}
