package access

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/user"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/settings"
)

// Account is a person at an OIDC provider. Addresses change and are given to others, but this pair never is.
type Account struct{ Issuer, Subject string }

// key is the account as a user's row holds it. An issuer is a URL, and so has no space.
func (a Account) key() string { return a.Issuer + " " + a.Subject }

// AccountOf returns the account that a user is linked to, or nil.
func AccountOf(person *ent.User) *Account {
	if issuer, subject, linked := strings.Cut(person.Subject, " "); linked {
		return &Account{issuer, subject}
	}
	return nil
}

const maxSubjectBytes = 255 // as in OpenID Connect Core

func checkSubject(subject string) error {
	if subject == "" || len(subject) > maxSubjectBytes || commit.Storable(subject) != subject || strings.ContainsFunc(subject, unicode.IsControl) {
		return api.Errorf(api.BadInput, "a subject must be one line of 1 to %d bytes", maxSubjectBytes)
	}
	return nil
}

// admit finds, links or adds the user of an account, and stores their groups.
func (a *Access) admit(ctx context.Context, tx *commit.Tx, who identity) (origin, error) {
	person, err := linkedUser(ctx, tx, who)
	var news string
	if person == nil && err == nil {
		person, news, err = a.link(ctx, tx, who)
	}
	if err != nil {
		return origin{}, err
	}
	if person.Disabled {
		return origin{}, errDisabled
	}
	change, err := storeGroups(ctx, tx, person, who)
	return origin{kind: session, name: person.Name, how: "by OIDC" + news + change, userID: &person.ID}, err
}

// linkedUser returns nil for an account that no user is linked to. A database may hold several users for one account, from
// each address that it has had: the one for its present address counts, or else the newest.
func linkedUser(ctx context.Context, tx *commit.Tx, who identity) (*ent.User, error) {
	linked, err := tx.DB.User.Query().Where(user.Subject(who.key())).Order(ent.Desc(user.FieldID)).All(ctx)
	if len(linked) == 0 {
		return nil, err
	}
	return linked[max(slices.IndexFunc(linked, func(person *ent.User) bool { return person.Name == who.address }), 0)], nil
}

// link gives an account its user at its first sign-in, and returns the news for the audit log.
func (a *Access) link(ctx context.Context, tx *commit.Tx, who identity) (_ *ent.User, news string, _ error) {
	name := who.userName()
	person, err := tx.DB.User.Query().Where(user.Name(name)).Only(ctx)
	switch {
	case ent.IsNotFound(err):
		return a.enroll(ctx, tx, who)
	case err != nil:
		return nil, "", err
	case person.Disabled:
		return nil, "", errDisabled
	case person.Subject != "":
		return nil, "", api.Errorf(api.Unauthenticated, "another account signs in as %s: if that user is you, ask an admin to link them to the subject %s", name, who.Subject)
	}
	person, err = person.Update().SetSubject(who.key()).Save(ctx)
	tx.Changed(userChanged, name)
	return person, ", and was linked to the subject " + who.Subject, err
}

// enroll adds the user of an account whose domain or groups let it in.
func (a *Access) enroll(ctx context.Context, tx *commit.Tx, who identity) (_ *ent.User, news string, _ error) {
	fromGroups, err := grantsOfGroups(ctx, tx.DB.UserGroup, who.groups)
	if err != nil {
		return nil, "", err
	}
	grants, news := []api.Grant{}, ", and was added for their groups"
	if who.address != "" && slices.ContainsFunc(a.config.OIDC.Domains, func(open string) bool { return UserName(open) == domainOf(who.address) }) {
		grants = []api.Grant{{Role: "VIEWER", Dags: authz.Everything}}
		news = ", and became " + describe(grants)
	} else if len(fromGroups) == 0 {
		return nil, "", who.refusal()
	}
	person, err := tx.DB.User.Create().SetName(who.userName()).SetSubject(who.key()).SetGrants(grants).SetCreatedAt(tx.Now).Save(ctx)
	tx.Changed(userChanged, who.userName())
	return person, news, err
}

// userName is the name under which an account first signs in. Without a verified address it ends in a digest of the account,
// so that no one can take the name of a user who is yet to be added, or pass for another person in the audit log.
func (who identity) userName() string {
	if who.address != "" {
		return who.address
	}
	const maxLabelBytes = 100
	label := UserName(who.label)
	if len(label) > maxLabelBytes || settings.CheckName("user", label) != nil || strings.ContainsFunc(label, func(r rune) bool { return !unicode.IsPrint(r) }) {
		label = "user"
	}
	return fmt.Sprintf("%s#%.8x", label, sha256.Sum256([]byte(who.key())))
}

// refusal tells someone who is no user what an admin needs to know.
func (who identity) refusal() error {
	groups := "none of your groups has a role"
	if who.groupsUnknown != "" {
		groups = who.groupsUnknown
	}
	if who.address != "" {
		return api.Errorf(api.Unauthenticated, "%s is not a user here, and %s: ask an admin to add you", who.address, groups)
	}
	return api.Errorf(api.Unauthenticated, "the sign-in provider gave no verified email address, and %s: ask an admin to link your user to the subject %s", groups, who.Subject)
}
