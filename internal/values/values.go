// Package values reads what templates ask for: XComs, variables and connections.
package values

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/connection"
	"github.com/freshet-dev/freshet/ent/variable"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/secret"
)

// Masked stands for a secret.
const Masked = "***"

// Source answers on behalf of one task instance. It is a render.Source.
// With no Graph it reads only variables and connections, all of them, for the files of the DAG folder.
type Source struct {
	Ctx    context.Context
	DB     *ent.Client
	Graphs *catalog.Graphs
	Keys   *secret.Keyring

	Run      *ent.DagRun
	Graph    *dag.Graph
	Task     *dag.Task
	MapIndex int

	Viewer *authz.Principal // who is shown the answers, if they are not for the task itself
}

// Variable reads a variable.
func (s *Source) Variable(name string) (api.Value, error) {
	row, err := s.DB.Variable.Query().Where(variable.Name(name)).First(s.Ctx)
	if err != nil {
		return api.Value{}, ent.MaskNotFound(err)
	}
	if err := s.allow(row.Dags, "variable", name); err != nil {
		return api.Value{}, err
	}
	plain, err := OpenVariable(s.Keys, row)
	if err != nil {
		return api.Value{}, err
	}
	text, err := jsontext.Marshal(plain)
	return api.Value{Found: true, Value: text, Secret: row.Secret}, err
}

// OpenVariable returns a stored variable's text.
func OpenVariable(keys *secret.Keyring, row *ent.Variable) (string, error) {
	plain, err := open(keys, row.Sealed, "variable", row.Name)
	return string(plain), err
}

// ConnectionSecrets is what a stored connection holds encrypted.
type ConnectionSecrets struct {
	Password string          `json:"password,omitempty"`
	Extra    json.RawMessage `json:"extra,omitempty"`
}

// Connection reads a connection. It returns nil if there is none of that name.
func (s *Source) Connection(name string) (*api.Connection, error) {
	row, err := s.DB.Connection.Query().Where(connection.Name(name)).First(s.Ctx)
	if err != nil {
		return nil, ent.MaskNotFound(err)
	}
	if err := s.allow(row.Dags, "connection", name); err != nil {
		return nil, err
	}
	return OpenConnection(s.Keys, row)
}

// OpenConnection returns a stored connection with its secrets.
func OpenConnection(keys *secret.Keyring, row *ent.Connection) (*api.Connection, error) {
	plain, err := open(keys, row.Sealed, "connection", row.Name)
	if err != nil {
		return nil, err
	}
	var secrets ConnectionSecrets
	if err := json.Unmarshal(plain, &secrets); err != nil {
		return nil, fmt.Errorf("read connection %q: %w", row.Name, err)
	}
	return &api.Connection{Name: row.Name, Type: row.Type, Host: row.Host, Port: row.Port, Login: row.Login, Schema: row.Schema,
		Password: secrets.Password, Extra: secrets.Extra}, nil
}

func (s *Source) allow(patterns []string, kind, name string) error {
	if len(patterns) == 0 || s.Graph == nil || authz.MatchesAny(patterns, s.Graph.Name) {
		return nil
	}
	return api.Errorf(api.Forbidden, "%s %q is restricted to other DAGs than %s", kind, name, s.Graph.Name)
}

func open(keys *secret.Keyring, sealed []byte, kind, name string) ([]byte, error) {
	plain, err := keys.Open(sealed)
	if err != nil {
		return nil, api.Errorf(api.Conflict, "%s %q cannot be read: %w", kind, name, err)
	}
	return plain, nil
}

// WithoutSecrets is a Source for templates whose result is stored or shown. It masks secrets, and notes that it had to.
type WithoutSecrets struct {
	*Source
	Masked bool
}

// XCom reads an XCom, masked if it is secret.
func (s *WithoutSecrets) XCom(q api.XComQuery) (api.Value, error) { return s.mask(s.Source.XCom(q)) }

// Variable reads a variable, masked if it is secret.
func (s *WithoutSecrets) Variable(name string) (api.Value, error) {
	return s.mask(s.Source.Variable(name))
}

// Connection reads a connection with its password masked and no extras.
func (s *WithoutSecrets) Connection(name string) (*api.Connection, error) {
	found, err := s.Source.Connection(name)
	if found != nil {
		found.Password, found.Extra, s.Masked = Masked, nil, true
	}
	return found, err
}

func (s *WithoutSecrets) mask(value api.Value, err error) (api.Value, error) {
	if value.Secret {
		value.Value, s.Masked = json.RawMessage(`"`+Masked+`"`), true
	}
	return value, err
}
