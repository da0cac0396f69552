// Package access turns tokens into callers, and keeps each caller's reads to what it may see.
package access

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/jonboulle/clockwork"
	"github.com/rs/zerolog"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/token"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/state"
)

// Config is the settings of access control.
type Config struct {
	AdminToken string
	OIDC       OIDC
	Clock      clockwork.Clock
	Logger     zerolog.Logger
}

// Access knows who may do what.
type Access struct {
	state     *state.State
	config    Config
	adminHash [sha256.Size]byte
	holders   *holders
	attempts  *attempts
	browsers  browsers
	provider  provider
}

// New returns the access control of a server.
func New(s *state.State, config Config) (*Access, error) {
	if err := config.OIDC.check(); err != nil {
		return nil, err
	}
	a := &Access{state: s, config: config, adminHash: sha256.Sum256([]byte(config.AdminToken)),
		holders: newHolders(config.Clock), attempts: newAttempts(config.Clock)}
	s.Feed.Observe(a.holders.observe)
	return a, a.browsers.configure(s)
}

// A token's kind is also the start of its text, by which a secret scanner can know it.
const (
	apiToken     = "frt_"
	signInLink   = "frl_"
	session      = "frs_"
	adminSession = "fra_" // opened with the admin token
)

// adminName is the name of whoever has the admin token.
const adminName = "admin"

// hash is what is stored for a token. Tokens are long and random, so a fast hash is enough.
// A session of the admin token is hashed with that token, and so ends when it is replaced.
func (a *Access) hash(text string) string {
	if strings.HasPrefix(text, adminSession) {
		text += " " + a.config.AdminToken
	}
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

var errToken = api.Errorf(api.Unauthenticated, "a valid token is required: send it as Authorization: Bearer TOKEN")

// Authenticate returns a context in which the holder of the admin token, an API token or a task's token is the caller.
func (a *Access) Authenticate(ctx context.Context, text string) (context.Context, error) {
	caller, err := a.identify(ctx, text)
	if err != nil {
		return nil, a.noteFailure(ctx, err)
	}
	return authz.With(ctx, caller), nil
}

func (a *Access) identify(ctx context.Context, text string) (*authz.Principal, error) {
	if a.isAdmin(ctx, text) {
		return &authz.Principal{Name: adminName, User: adminName, Grants: authz.Root(adminName).Grants}, nil
	}
	if try, ok := a.state.Dispatch.Tries.Verify(text); ok {
		if live, err := a.state.Dispatch.IsLive(ctx, try); err != nil {
			return nil, a.unavailable(ctx, err)
		} else if !live {
			return nil, api.Errorf(api.Unauthenticated, "this token was for a try that has ended")
		}
		return &authz.Principal{Name: "a task", Try: try}, nil
	}
	found, err := a.holder(ctx, text, apiToken)
	if err != nil {
		return nil, err
	}
	return found.Principal, nil
}

// unguessable is the length from which an admin token is taken to be random.
const unguessable = 24

// isAdmin recognises the admin token. A short one is not accepted from an address that has been guessing,
// unless that address knew it before.
func (a *Access) isAdmin(ctx context.Context, text string) bool {
	hash := sha256.Sum256([]byte(text))
	return text != "" && hmac.Equal(hash[:], a.adminHash[:]) && (len(text) >= unguessable || a.attempts.admit(addressOf(ctx)))
}

func (a *Access) noteFailure(ctx context.Context, err error) error {
	if api.CodeOf(err) == api.Unauthenticated {
		a.attempts.fail(addressOf(ctx))
	}
	return err
}

// unavailable keeps a database's error from a caller that is not yet known.
func (a *Access) unavailable(ctx context.Context, err error) error {
	if ctx.Err() == nil {
		a.config.Logger.Warn().Err(err).Msg("a token could not be checked")
	}
	return api.Errorf(api.Unavailable, "the token cannot be checked while the database is not available")
}

// holder finds who holds a stored token of one of some kinds.
func (a *Access) holder(ctx context.Context, text string, kinds ...string) (*holder, error) {
	if !slices.ContainsFunc(kinds, func(kind string) bool { return strings.HasPrefix(text, kind) }) {
		return nil, errToken
	}
	if err := a.state.Feed.Sync(ctx); err != nil { // another server may have just revoked it
		return nil, a.unavailable(ctx, err)
	}
	hash := a.hash(text)
	found, err := a.holders.get(hash, func() (*holder, error) { return a.read(ctx, hash) })
	if ent.IsNotFound(err) {
		return nil, errToken
	} else if err != nil && api.CodeOf(err) == "" {
		return nil, a.unavailable(ctx, err)
	}
	return found, err
}

// read works out what a stored token allows now.
func (a *Access) read(ctx context.Context, hash string) (*holder, error) {
	tokens := a.state.Store.Read.Token
	row, err := tokens.Query().Where(token.Hash(hash)).WithUser().Only(ctx)
	if err != nil {
		return nil, err
	}
	found := &holder{Principal: &authz.Principal{ExpiresAt: row.ExpiresAt}, tokenIDs: []int{row.ID}, until: *row.ExpiresAt}
	if err := a.usable(row); err != nil {
		return nil, err
	}
	if row.ParentID != 0 {
		if row, err = tokens.Query().Where(token.ID(row.ParentID)).WithUser().Only(ctx); err != nil {
			return nil, err
		}
		if err := a.usable(row); err != nil {
			return nil, err
		}
		found.tokenIDs = append(found.tokenIDs, row.ID)
	}
	user := row.Edges.User
	switch {
	case row.Kind == adminSession:
		found.Name, found.User, found.Grants = adminName, adminName, authz.Root(adminName).Grants
	case user == nil:
		found.Name, found.Grants = "token "+row.Name, row.Grants
	case row.Kind != apiToken:
		found.Name, found.UserID = user.Name, user.ID
		return found, a.actAs(ctx, found, user, nil)
	default:
		found.Name = fmt.Sprintf("%s (token %s)", user.Name, row.Name)
		return found, a.actAs(ctx, found, user, row.Grants)
	}
	return found, nil
}

// actAs gives a holder the roles of a user and their groups or, if there are limits, those of the limits that these cover.
func (a *Access) actAs(ctx context.Context, found *holder, user *ent.User, limits []api.Grant) error {
	found.User = user.Name
	found.user, found.groups = user.Name, currentGroups(user, a.config.Clock.Now())
	fromGroups, err := grantsOfGroups(ctx, a.state.Store.Read.UserGroup, found.groups)
	if len(fromGroups) > 0 && user.GroupsExpireAt.Before(found.until) {
		found.until = *user.GroupsExpireAt
	}
	found.Grants = addGrants(user.Grants, fromGroups)
	if len(limits) > 0 {
		owner := authz.Principal{Grants: found.Grants}
		found.Grants = slices.DeleteFunc(limits, func(grant api.Grant) bool { return !owner.Covers(grant) })
	}
	return err
}

var errDisabled = api.Errorf(api.Unauthenticated, "this user has been disabled: ask an admin")

// usable refuses a token, read with its user, that no longer works.
func (a *Access) usable(row *ent.Token) error {
	switch user := row.Edges.User; {
	case row.RevokedAt != nil:
		return api.Errorf(api.Unauthenticated, "this token has been revoked")
	case row.ExpiresAt != nil && !a.config.Clock.Now().Before(*row.ExpiresAt):
		return api.Errorf(api.Unauthenticated, "this token has expired")
	case user == nil && row.UserID != 0: // deleted between the two queries
		return errToken
	case user != nil && user.Disabled:
		return errDisabled
	}
	return nil
}
