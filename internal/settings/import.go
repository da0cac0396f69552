package settings

import (
	"context"
	"time"

	"github.com/freshet-dev/freshet/ent"
	entconnection "github.com/freshet-dev/freshet/ent/connection"
	"github.com/freshet-dev/freshet/ent/variable"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/connection"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/values"
)

// An import from Airflow is repeated, and must follow Airflow's changes without undoing those made here since:
// a task that has moved over may keep its progress in a variable.

// ImportOutcome is what an import did with a setting, or would.
type ImportOutcome int

// The outcomes.
const (
	Same   ImportOutcome = iota
	Stored               // it was new, or only Airflow's has changed
	Kept                 // it differs, and was last set here
)

func outcomeOf(same bool, updatedAt, importedAt time.Time) ImportOutcome {
	switch {
	case same:
		return Same
	case updatedAt.Equal(importedAt):
		return Stored
	}
	return Kept
}

// ImportVariable stores one of Airflow's variables.
func (s *Service) ImportVariable(ctx context.Context, from api.ImportedSetting, dryRun bool) (outcome ImportOutcome, _ error) {
	_, err := s.Administer(ctx, "setVariable", "VARIABLE", from.Name, func(tx *Tx) (bool, error) {
		found, err := tx.DB.Variable.Query().Where(variable.Name(from.Name)).First(ctx)
		outcome = Stored
		if found != nil {
			var value string
			value, err = values.OpenVariable(s.Keys, found)
			outcome = outcomeOf(value == from.Value, found.UpdatedAt, found.ImportedAt)
		}
		if ent.MaskNotFound(err) != nil || outcome != Stored || dryRun {
			return false, ent.MaskNotFound(err)
		}
		if _, err := tx.storeVariable(from.Name, found, VariableChange{Listing: Listing{Description: &from.Description}, Value: &from.Value}); err != nil {
			return false, err
		}
		return true, tx.DB.Variable.Update().Where(variable.Name(from.Name)).SetImportedAt(tx.Now).Exec(ctx)
	})
	return outcome, err
}

// ImportConnection stores one of Airflow's connections.
func (s *Service) ImportConnection(ctx context.Context, from api.ImportedSetting, dryRun bool) (outcome ImportOutcome, _ error) {
	parsed, err := connection.Parse(from.Name, from.Value)
	if err != nil {
		return Same, api.Errorf(api.BadInput, "%s", err)
	}
	_, err = s.Administer(ctx, "setConnection", "CONNECTION", from.Name, func(tx *Tx) (bool, error) {
		found, err := tx.DB.Connection.Query().Where(entconnection.Name(from.Name)).First(ctx)
		outcome = Stored
		if found != nil {
			var opened *api.Connection
			opened, err = values.OpenConnection(s.Keys, found)
			outcome = outcomeOf(string(jsontext.Must(opened)) == string(jsontext.Must(parsed)), found.UpdatedAt, found.ImportedAt)
		}
		if ent.MaskNotFound(err) != nil || outcome != Stored || dryRun {
			return false, ent.MaskNotFound(err)
		}
		if _, err := s.storeConnection(tx, from.Name, found, ConnectionChange{Listing: Listing{Description: &from.Description}, URI: &from.Value}); err != nil {
			return false, err
		}
		return true, tx.DB.Connection.Update().Where(entconnection.Name(from.Name)).SetImportedAt(tx.Now).Exec(ctx)
	})
	return outcome, err
}
