package access

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/token"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/commit"
)

// opened is a new browser session.
type opened struct {
	text string
	life time.Duration
}

// origin is what a session is opened on the strength of.
type origin struct {
	kind, name, how string
	userID, tokenID *int
	expiresAt       *time.Time
}

// open stores a session. prove runs in the same transaction.
func (a *Access) open(ctx context.Context, prove func(context.Context, *commit.Tx) (origin, error)) (result opened, _ error) {
	caller := &authz.Principal{} // gets its name, for the audit log, once that is known
	ctx = authz.With(context.WithoutCancel(ctx), caller)
	err := a.state.Write(ctx, func(tx *commit.Tx) error {
		from, err := prove(ctx, tx)
		if err != nil {
			return err
		}
		caller.Name, result.life = from.name, sessionLife
		if from.expiresAt != nil {
			result.life = min(sessionLife, from.expiresAt.Sub(tx.Now))
		}
		var create *ent.TokenCreate
		if result.text, create, err = a.draft(ctx, tx, from.kind, "", tx.Now.Add(result.life)); err != nil {
			return err
		}
		if err := create.SetNillableUserID(from.userID).SetNillableParentID(from.tokenID).Exec(ctx); err != nil {
			return fmt.Errorf("store a session: %w", err)
		}
		return tx.Audit("signIn", "", from.how)
	})
	return result, err
}

var errLink = api.Errorf(api.Unauthenticated, "this sign-in link has been used or has expired: ask an admin for another")

// exchange opens a session with the admin token, an API token or a sign-in link.
func (a *Access) exchange(ctx context.Context, text string) (opened, error) {
	from := origin{kind: adminSession, name: adminName, how: "with the admin token"}
	switch {
	case a.isAdmin(ctx, text):
	case strings.HasPrefix(text, signInLink):
		return a.useLink(ctx, a.hash(text))
	default:
		found, err := a.holder(ctx, text, apiToken)
		if api.CodeOf(err) == api.Unauthenticated {
			return opened{}, api.Errorf(api.Unauthenticated, "this token is wrong, has expired or has been revoked")
		} else if err != nil {
			return opened{}, err
		}
		from = origin{kind: session, name: found.Name, how: "with an API token", tokenID: &found.tokenIDs[0], expiresAt: found.ExpiresAt}
	}
	return a.open(ctx, func(context.Context, *commit.Tx) (origin, error) { return from, nil })
}

func (a *Access) useLink(ctx context.Context, hash string) (opened, error) {
	// A wrong link is refused by a reader, so that strangers cannot keep the writer busy.
	if known, err := a.state.Store.Read.Token.Query().Where(token.Hash(hash)).Exist(ctx); err != nil {
		return opened{}, a.unavailable(ctx, err)
	} else if !known {
		return opened{}, errLink
	}
	return a.open(ctx, func(ctx context.Context, tx *commit.Tx) (origin, error) {
		link, err := tx.DB.Token.Query().Where(token.Hash(hash)).WithUser().Only(ctx)
		if ent.IsNotFound(err) || err == nil && a.usable(link) != nil {
			return origin{}, errLink
		} else if err != nil {
			return origin{}, err
		}
		return origin{kind: session, name: link.Edges.User.Name, how: "with a link", userID: &link.UserID}, tx.DB.Token.DeleteOneID(link.ID).Exec(ctx)
	})
}

// end ends a session, if it is one that still works.
func (a *Access) end(ctx context.Context, text string) error {
	found, err := a.holder(ctx, text, session, adminSession)
	if api.CodeOf(err) == api.Unauthenticated {
		return nil
	} else if err != nil {
		return err
	}
	ctx = authz.With(context.WithoutCancel(ctx), found.Principal)
	return a.state.Write(ctx, func(tx *commit.Tx) error {
		if _, err := tx.DB.Token.Delete().Where(token.ID(found.tokenIDs[0])).Exec(ctx); err != nil {
			return fmt.Errorf("end a session: %w", err)
		}
		tx.Changed(tokenChanged, strconv.Itoa(found.tokenIDs[0]))
		return tx.Audit("signOut", "", "")
	})
}
