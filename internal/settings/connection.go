package settings

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	entconnection "github.com/freshet-dev/freshet/ent/connection"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/connection"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/revision"
	"github.com/freshet-dev/freshet/internal/values"
)

// ConnectionChange is a change to a connection. Nil leaves a part as it is.
type ConnectionChange struct {
	Listing
	URI                                 *string // the whole of it, in either of Airflow's forms; the other parts are applied over it
	Type, Host, Login, Password, Schema *string
	Port                                *int
	Extra                               json.RawMessage // keys to set; null removes one

	IfRevision *string // see package revision
}

// SetConnection adds or changes a connection.
func (s *Service) SetConnection(ctx context.Context, name string, change ConnectionChange) error {
	_, err := s.Administer(ctx, "setConnection", "CONNECTION", name, func(tx *Tx) (bool, error) {
		found, err := tx.DB.Connection.Query().Where(entconnection.Name(name)).First(ctx)
		if err := cmp.Or(ent.MaskNotFound(err), revision.Check("connection", name, found, change.IfRevision)); err != nil {
			return false, err
		}
		return s.storeConnection(tx, name, found, change)
	})
	return err
}

func (s *Service) storeConnection(tx *Tx, name string, found *ent.Connection, change ConnectionChange) (bool, error) {
	c, err := s.changed(name, found, change)
	row := orEmpty(found)
	if err := cmp.Or(err, change.apply(&row.Description, &row.Dags)); err != nil {
		return false, err
	}
	sealed, err := tx.Seal(jsontext.Must(values.ConnectionSecrets{Password: c.Password, Extra: c.Extra}))
	if err != nil {
		return false, err
	}
	if found == nil {
		err = tx.DB.Connection.Create().SetName(name).SetType(c.Type).SetHost(c.Host).SetPort(c.Port).SetLogin(c.Login).SetSchema(c.Schema).
			SetSealed(sealed).SetDescription(row.Description).SetDags(row.Dags).SetUpdatedAt(tx.Now).Exec(tx.Ctx)
	} else {
		err = tx.DB.Connection.Update().Where(entconnection.ID(row.ID)).SetType(c.Type).SetHost(c.Host).SetPort(c.Port).SetLogin(c.Login).
			SetSchema(c.Schema).SetSealed(sealed).SetDescription(row.Description).SetDags(row.Dags).SetUpdatedAt(tx.Now).Exec(tx.Ctx)
	}
	if err != nil {
		return false, fmt.Errorf("store connection %q: %w", name, err)
	}
	return true, nil
}

// DraftConnection returns a connection, with its secrets, as a change would leave it. It stores nothing, and is for admins.
func (s *Service) DraftConnection(ctx context.Context, name string, change *ConnectionChange) (*api.Connection, error) {
	if err := cmp.Or(authz.Require(ctx, authz.Admin, authz.Everything), CheckName("connection", name)); err != nil {
		return nil, err
	}
	found, err := s.Store.Read.Connection.Query().Where(entconnection.Name(name)).First(ctx)
	if ent.MaskNotFound(err) != nil {
		return nil, err
	}
	if found == nil && change == nil {
		return nil, api.Errorf(api.NotFound, "there is no connection %q", name)
	}
	return s.changed(name, found, *orEmpty(change))
}

// changed applies a change to a stored connection, which may be nil.
func (s *Service) changed(name string, found *ent.Connection, change ConnectionChange) (c *api.Connection, err error) {
	c = &api.Connection{Name: name}
	if change.URI != nil {
		if c, err = connection.Parse(name, *change.URI); err != nil {
			return nil, api.InField("uri", api.Errorf(api.BadInput, "%s", err))
		}
	} else if found != nil {
		if c, err = values.OpenConnection(s.Keys, found); err != nil {
			return nil, err
		}
	}
	return c, change.edit(c)
}

var passwordInHost = regexp.MustCompile(`^([^/]*//)?[^/@:]*:[^/@]+@`)

// edit applies the separate parts. Its errors quote none of them, since a password may have been put in the wrong one.
func (change ConnectionChange) edit(c *api.Connection) (err error) {
	c.Host, c.Port, c.Schema = *cmp.Or(change.Host, &c.Host), *cmp.Or(change.Port, &c.Port), *cmp.Or(change.Schema, &c.Schema)
	c.Login, c.Password = *cmp.Or(change.Login, &c.Login), *cmp.Or(change.Password, &c.Password)
	if change.Type != nil {
		typed, err := connection.Parse(c.Name, string(jsontext.Must(map[string]string{"conn_type": *change.Type})))
		if err != nil {
			return api.Errorf(api.BadInput, "the type of a connection is a word such as postgres or http")
		}
		c.Type = typed.Type
	}
	if c.Extra, err = mergeExtra(c.Extra, change.Extra); err != nil {
		return err
	}
	switch {
	case c.Port < 0 || c.Port > math.MaxUint16:
		return api.Errorf(api.BadInput, "the port must be from 0 to %d", math.MaxUint16)
	case slices.ContainsFunc([]string{c.Type, c.Host, c.Login, c.Schema}, func(part string) bool { return commit.Storable(part) != part }):
		return api.Errorf(api.BadInput, "the type, host, login and schema must each be text of at most %d KiB", commit.MaxText>>10)
	case len(c.Password)+len(c.Extra) > connection.MaxBytes:
		return api.Errorf(api.LimitExceeded, "the password and the extras may come to %d KiB", connection.MaxBytes>>10)
	case passwordInHost.MatchString(c.Host):
		return api.Errorf(api.BadInput, "the host holds a password, which would be shown: give the whole URI as uri, or the password by itself")
	}
	return nil
}

func mergeExtra(stored, patch json.RawMessage) (json.RawMessage, error) {
	if len(patch) == 0 || string(patch) == "null" {
		return stored, nil
	}
	var changes connection.Extra
	if json.Unmarshal(patch, &changes) != nil {
		return nil, api.Errorf(api.BadInput, "extra must be a JSON object")
	}
	merged := connection.Extra{}
	if len(stored) > 0 {
		if err := json.Unmarshal(stored, &merged); err != nil {
			return nil, fmt.Errorf("read the stored extras: %w", err)
		}
	}
	for key, value := range changes {
		merged[key] = value
		if string(value) == "null" {
			delete(merged, key)
		}
	}
	if len(merged) == 0 {
		return nil, nil
	}
	return jsontext.Marshal(merged)
}

// DeleteConnection deletes a connection, and reports whether there was one.
func (s *Service) DeleteConnection(ctx context.Context, name string) (bool, error) {
	return s.Administer(ctx, "deleteConnection", "CONNECTION", name, func(tx *Tx) (bool, error) {
		count, err := tx.DB.Connection.Delete().Where(entconnection.Name(name)).Exec(ctx)
		return count > 0, err
	})
}
