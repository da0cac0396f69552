package access

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/usergroup"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/revision"
	"github.com/freshet-dev/freshet/internal/settings"
)

// groupsLife is how long the provider's word on a person's groups holds. Only a sign-in brings that word, so without an end,
// someone who has left a group would keep its roles for as long as any of their tokens lasts.
const groupsLife = sessionLife

// SetGroup gives roles to the people in one of the provider's groups. Nil leaves a part as it is.
func (a *Access) SetGroup(ctx context.Context, name string, given []*api.Grant, description, ifRevision *string) (stored *ent.UserGroup, _ error) {
	grants, err := checkGrants(given)
	if err := cmp.Or(authz.Require(ctx, authz.Admin, authz.Everything), settings.CheckName("group", name), settings.CheckDescription(description), err); err != nil {
		return nil, err
	}
	err = a.state.Write(ctx, func(tx *commit.Tx) error {
		old, err := tx.DB.UserGroup.Query().Where(usergroup.Name(name)).First(ctx)
		if err := cmp.Or(ent.MaskNotFound(err), revision.Check("group", name, old, ifRevision)); err != nil {
			return err
		}
		wanted := grants
		if old != nil && given == nil {
			wanted = old.Grants
		}
		switch {
		case len(wanted) == 0:
			return api.Errorf(api.BadInput, "group %s needs at least one grant, such as the role viewer: to give it none, delete it", name)
		case old == nil:
			stored, err = tx.DB.UserGroup.Create().SetName(name).SetGrants(wanted).SetNillableDescription(description).Save(ctx)
		case slices.Equal(wanted, old.Grants) && (description == nil || *description == old.Description):
			stored = old
			return nil
		default:
			stored, err = old.Update().SetGrants(wanted).SetNillableDescription(description).Save(ctx)
		}
		if err != nil {
			return fmt.Errorf("store group %q: %w", name, err)
		}
		tx.Changed(groupChanged, name)
		return tx.Audit("setUserGroup", "", name+": "+describe(wanted))
	})
	return stored, err
}

// DeleteGroup takes a group's roles from its members, and reports whether it had any.
func (a *Access) DeleteGroup(ctx context.Context, name string) (bool, error) {
	return a.state.Settings.Administer(ctx, "deleteUserGroup", groupChanged, name, func(tx *settings.Tx) (bool, error) {
		count, err := tx.DB.UserGroup.Delete().Where(usergroup.Name(name)).Exec(ctx)
		return count > 0, err
	})
}

// GroupGrants returns the roles that a user's groups give them now.
func (a *Access) GroupGrants(ctx context.Context, person *ent.User) ([]api.Grant, error) {
	return grantsOfGroups(ctx, a.state.Store.Read.UserGroup, currentGroups(person, a.config.Clock.Now()))
}

func currentGroups(person *ent.User, now time.Time) []string {
	if person.GroupsExpireAt == nil || !now.Before(*person.GroupsExpireAt) {
		return nil
	}
	return person.Groups
}

func grantsOfGroups(ctx context.Context, from *ent.UserGroupClient, names []string) (grants []api.Grant, _ error) {
	if len(names) == 0 {
		return nil, nil
	}
	groups, err := from.Query().Where(usergroup.NameIn(names...)).Order(ent.Asc(usergroup.FieldName)).All(ctx)
	for _, group := range groups {
		grants = addGrants(grants, group.Grants)
	}
	return grants, err
}

// addGrants returns both lists in one, without what the second repeats.
func addGrants(grants, more []api.Grant) []api.Grant {
	grants = slices.Clone(grants)
	for _, grant := range more {
		if !slices.Contains(grants, grant) {
			grants = append(grants, grant)
		}
	}
	return grants
}

// storeGroups keeps what the provider has said at a sign-in, and returns the news for the audit log.
// If it did not tell, what it said before runs its time.
func storeGroups(ctx context.Context, tx *commit.Tx, person *ent.User, who identity) (news string, _ error) {
	if who.groupsUnknown != "" {
		return "; " + who.groupsUnknown, nil
	}
	update := person.Update()
	if len(who.groups) == 0 {
		update.ClearGroups().ClearGroupsExpireAt()
	} else {
		update.SetGroups(who.groups).SetGroupsExpireAt(tx.Now.Add(groupsLife))
	}
	if err := update.Exec(ctx); err != nil {
		return "", fmt.Errorf("store the groups of %s: %w", person.Name, err)
	}
	if slices.Equal(currentGroups(person, tx.Now), who.groups) {
		return "", nil
	}
	tx.Changed(userChanged, person.Name)
	grants, err := grantsOfGroups(ctx, tx.DB.UserGroup, who.groups)
	return "; their groups now give " + describe(grants), err
}
