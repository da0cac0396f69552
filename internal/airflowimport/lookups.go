package airflowimport

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

// Settings reads variables and connections. A connection that does not exist is nil.
type Settings interface {
	Variable(name string) (api.Value, error)
	Connection(name string) (*api.Connection, error)
}

// setting names a variable or a connection.
type setting struct {
	connection bool
	name       string
}

type digest = [sha256.Size]byte

// current returns a digest of the setting's value, which tells whether it has changed.
func (s setting) current(from Settings) (sum digest, err error) {
	var value any
	if s.connection {
		value, err = from.Connection(s.name)
	} else {
		value, err = from.Variable(s.name)
	}
	return sha256.Sum256(jsontext.Must(value)), err
}

// lookups is the server as a loading file sees it, and remembers what the file asked for. It is an action.Reader.
type lookups struct {
	open    func(context.Context) (Settings, error)
	read    map[setting]digest
	missing map[string]bool       // as the names that they would have in the environment
	written map[string]*api.Value // a file that sets a variable sees that itself, but only its tasks store it
	failure error                 // Airflow takes an error for a missing value, and the file would go on with its default
}

func newLookups(open func(context.Context) (Settings, error)) *lookups {
	if open == nil {
		open = func(context.Context) (Settings, error) { return noSettings{}, nil }
	}
	return &lookups{open: open, read: map[setting]digest{}, missing: map[string]bool{}, written: map[string]*api.Value{}}
}

type noSettings struct{}

func (noSettings) Variable(string) (api.Value, error)         { return api.Value{}, nil }
func (noSettings) Connection(string) (*api.Connection, error) { return nil, nil }

func (l *lookups) ReadVariable(ctx context.Context, _ api.TryRef, name string) (*api.Value, error) {
	if value := l.written[name]; value != nil {
		return value, nil
	}
	var value api.Value
	from, err := l.open(ctx)
	if err == nil {
		value, err = from.Variable(name)
	}
	return &value, l.note(setting{name: name}, value, value.Found, err)
}

func (l *lookups) ReadConnection(ctx context.Context, _ api.TryRef, name string) (found *api.Connection, _ error) {
	from, err := l.open(ctx)
	if err == nil {
		found, err = from.Connection(name)
	}
	return found, l.note(setting{connection: true, name: name}, found, found != nil, err)
}

func (l *lookups) note(s setting, value any, found bool, err error) error {
	l.read[s] = sha256.Sum256(jsontext.Must(value))
	if err != nil {
		l.failure = fmt.Errorf("read %q for it: %w", s.name, err)
		return api.Errorf(api.Conflict, "%s", err) // which is not waited out
	}
	prefix := "AIRFLOW_VAR_"
	if s.connection {
		prefix = "AIRFLOW_CONN_"
	}
	if !found {
		l.missing[prefix+strings.ToUpper(s.name)] = true
	}
	return nil
}

// hint says what the file asked for in vain, or is empty.
func (l *lookups) hint() string {
	if len(l.missing) == 0 {
		return ""
	}
	return fmt.Sprintf(" (it reads variables or connections as it loads, and these were not set: %s)", strings.Join(slices.Sorted(maps.Keys(l.missing)), ", "))
}

func (l *lookups) WriteVariable(_ context.Context, _ api.TryRef, write api.VariableWrite) (bool, error) {
	l.written[write.Name] = &api.Value{Found: write.Value != nil, Value: jsontext.Must(write.Value)}
	return true, nil
}

var errOnlyInTasks = api.Errorf(api.Forbidden, "under Freshet only a task can do that, and not a file as it loads")

func (l *lookups) ReadXCom(context.Context, api.TryRef, api.XComQuery) (*api.Value, error) {
	return nil, errOnlyInTasks
}

func (l *lookups) ReadHistory(context.Context, api.TryRef, api.HistoryQuery) (*api.History, error) {
	return nil, errOnlyInTasks
}

func (l *lookups) StartRun(context.Context, api.TryRef, api.RunRequest) (*api.StartedRun, error) {
	return nil, errOnlyInTasks
}
