package settings

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/variable"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/connection"
	"github.com/freshet-dev/freshet/internal/revision"
)

// Limits on variables and connections.
const (
	maxVariableBytes = 1 << 20
	maxNameBytes     = 250
)

// CheckName refuses what cannot name a thing of some kind.
func CheckName(kind, name string) error {
	if name == "" || len(name) > maxNameBytes || !utf8.ValidString(name) || name != strings.TrimSpace(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return api.Errorf(api.BadInput, "the name of a %s must be one line of 1 to %d bytes, with no space at either end", kind, maxNameBytes)
	}
	return nil
}

// CheckDescription refuses a description that cannot be stored as it is. It may be nil.
func CheckDescription(text *string) error {
	if text != nil && commit.Storable(*text) != *text {
		return api.Errorf(api.BadInput, "a description must be text of at most %d KiB", commit.MaxText>>10)
	}
	return nil
}

// Administer makes a change that only an admin may, and records it. change reports whether there was anything to do.
// kind is the state of its SETTING_CHANGE event.
func (s *Service) Administer(ctx context.Context, action, kind, name string, change func(*Tx) (bool, error)) (changed bool, _ error) {
	if err := authz.Require(ctx, authz.Admin, authz.Everything); err != nil {
		return false, err
	}
	if err := CheckName(strings.ToLower(kind), name); err != nil {
		return false, err
	}
	err := s.Write(ctx, func(tx *Tx) (err error) {
		changed, err = change(tx)
		if err != nil || !changed {
			return err
		}
		tx.Changed(kind, name)
		return tx.Audit(action, "", name)
	})
	return changed, err
}

// Listing is what variables and connections have in common. Nil leaves a part as it is.
type Listing struct {
	Description *string
	Dags        []string
}

func (l Listing) apply(description *string, dags *[]string) error {
	*description = *cmp.Or(l.Description, description)
	if err := CheckDescription(description); err != nil {
		return err
	}
	if l.Dags != nil || *dags == nil {
		*dags = append([]string{}, l.Dags...)
	}
	return authz.CheckPatterns(*dags)
}

// VariableChange is a change to a variable. Nil leaves a part as it is.
type VariableChange struct {
	Listing
	Value  *string
	Secret *bool

	IfRevision *string // see package revision
}

// SetVariable adds or changes a variable.
func (s *Service) SetVariable(ctx context.Context, name string, change VariableChange) error {
	_, err := s.Administer(ctx, "setVariable", "VARIABLE", name, func(tx *Tx) (bool, error) {
		found, err := tx.DB.Variable.Query().Where(variable.Name(name)).First(ctx)
		if err := cmp.Or(ent.MaskNotFound(err), revision.Check("variable", name, found, change.IfRevision)); err != nil {
			return false, err
		}
		return tx.storeVariable(name, found, change)
	})
	return err
}

// WriteForTask sets or deletes a variable for a running task of a DAG. A confined task may change only those that an admin
// has restricted to its DAG alone, since any other may steer an admin's code.
func (s *Service) WriteForTask(ctx context.Context, dagName string, confined bool, write api.VariableWrite) (changed bool, _ error) {
	name := write.Name
	if err := CheckName("variable", name); err != nil {
		return false, err
	}
	err := s.Write(ctx, func(tx *Tx) error {
		found, err := tx.DB.Variable.Query().Where(variable.Name(name)).First(ctx)
		err = ent.MaskNotFound(err)
		if err != nil {
			return err
		}
		patterns := orEmpty(found).Dags
		if confined && !slices.Equal(patterns, []string{dagName}) {
			return api.Errorf(api.Forbidden, "tasks of %s may not change variable %q: an admin must restrict it to that DAG alone, by name", dagName, name)
		}
		if len(patterns) > 0 && !authz.MatchesAny(patterns, dagName) {
			return api.Errorf(api.Forbidden, "tasks of %s may not change variable %q: an admin must list that DAG among the variable's", dagName, name)
		}
		action := "setVariable"
		switch {
		case write.Value != nil:
			hide := write.Secret || orEmpty(found).Secret
			changed, err = tx.storeVariable(name, found, VariableChange{Listing: Listing{Description: write.Description}, Value: write.Value, Secret: &hide})
		case found != nil:
			action, changed, err = "deleteVariable", true, tx.DB.Variable.DeleteOneID(found.ID).Exec(ctx)
		}
		if err != nil || !changed {
			return err
		}
		tx.Changed("VARIABLE", name)
		return tx.Audit(action, dagName, name)
	})
	return changed, err
}

func (tx *Tx) storeVariable(name string, found *ent.Variable, change VariableChange) (_ bool, err error) {
	row := orEmpty(found)
	hide := *cmp.Or(change.Secret, &row.Secret) || connection.SensitiveName(name)
	switch {
	case change.Value == nil && found == nil:
		return false, api.Errorf(api.BadInput, "there is no variable %q yet, so it needs a value", name)
	case change.Value == nil && row.Secret && !hide:
		return false, api.Errorf(api.BadInput, "variable %q is secret, and its value is never shown: give a new value with secret: false", name)
	case change.Value != nil && len(*change.Value) > maxVariableBytes:
		return false, api.Errorf(api.LimitExceeded, "a variable may hold %d MiB: keep more in a file", maxVariableBytes>>20)
	}
	if err := change.apply(&row.Description, &row.Dags); err != nil {
		return false, err
	}
	if change.Value != nil {
		if row.Sealed, err = tx.Seal([]byte(*change.Value)); err != nil {
			return false, err
		}
	}
	if found == nil {
		err = tx.DB.Variable.Create().SetName(name).SetSealed(row.Sealed).SetSecret(hide).SetDescription(row.Description).
			SetDags(row.Dags).SetUpdatedAt(tx.Now).Exec(tx.Ctx)
	} else {
		err = tx.DB.Variable.Update().Where(variable.ID(row.ID)).SetSealed(row.Sealed).SetSecret(hide).SetDescription(row.Description).
			SetDags(row.Dags).SetUpdatedAt(tx.Now).Exec(tx.Ctx)
	}
	if err != nil {
		return false, fmt.Errorf("store variable %q: %w", name, err)
	}
	return true, nil
}

// DeleteVariable deletes a variable, and reports whether there was one.
func (s *Service) DeleteVariable(ctx context.Context, name string) (bool, error) {
	return s.Administer(ctx, "deleteVariable", "VARIABLE", name, func(tx *Tx) (bool, error) {
		count, err := tx.DB.Variable.Delete().Where(variable.Name(name)).Exec(ctx)
		return count > 0, err
	})
}
