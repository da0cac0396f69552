package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/template"
)

// maxQuestions bounds the different XComs, variables and connections that the templates of one try may ask for.
const maxQuestions = 10_000

// once asks the source a question, or repeats its answer.
func once[T any](c *Context, question any, ask func() (T, error)) (T, error) {
	if answer, ok := c.answers[question]; ok {
		return answer.(T), nil
	}
	if len(c.answers) == maxQuestions {
		return *new(T), fmt.Errorf("the task's templates read more than %d XComs, variables and connections", maxQuestions)
	}
	answer, err := ask()
	if err == nil {
		if c.answers == nil {
			c.answers = map[any]any{}
		}
		c.answers[question] = answer
	}
	return answer, err
}

func (c *Context) xcom(query api.XComQuery) (api.Value, error) {
	question, _ := json.Marshal(query)
	value, err := once(c, string(question), func() (api.Value, error) { return c.source.XCom(query) })
	if err != nil {
		return value, fmt.Errorf("read the XCom %q of task %q: %w", query.Key, query.Task, err)
	}
	return value, nil
}

// oneOrMany reads an argument that is a T or a list of them. None gives no items.
func oneOrMany[T any](args map[string]any, name, want string) (items []T, many bool, err error) {
	values, many := args[name].([]any)
	if !many && args[name] != nil {
		values = []any{args[name]}
	}
	for _, value := range values {
		item, ok := value.(T)
		if !ok {
			return nil, false, fmt.Errorf("%s of xcom_pull must be %s, or a list of them", name, want)
		}
		items = append(items, item)
	}
	return items, many, nil
}

func (c *Context) xcomPull(args map[string]any) (any, error) {
	var query api.XComQuery
	for name, into := range map[string]*string{"dag_id": &query.Dag, "run_id": &query.Run, "key": &query.Key} {
		text, ok := args[name].(string)
		if !ok && args[name] != nil {
			return nil, fmt.Errorf("%s of xcom_pull must be text", name)
		}
		*into = text
	}
	query.Key = cmp.Or(query.Key, api.ReturnValue)
	if query.Dag == c.work.DagName {
		query.Dag = ""
	}
	if query.Dag == "" && query.Run == c.work.RunName {
		query.Run = ""
	}
	prior, ok := args["include_prior_dates"].(bool)
	query.Prior = prior
	if !ok && args["include_prior_dates"] != nil {
		return nil, errors.New("include_prior_dates of xcom_pull must be true or false")
	}
	tasks, manyTasks, tasksErr := oneOrMany[string](args, "task_ids", "a task's name")
	indexes, manyIndexes, indexesErr := oneOrMany[int](args, "map_indexes", "an integer")
	if err := errors.Join(tasksErr, indexesErr); err != nil {
		return nil, err
	}
	if args["task_ids"] == nil {
		tasks = []string{c.work.Task.Name}
	}
	var chosen []*int
	for i := range indexes {
		chosen = append(chosen, &indexes[i])
	}
	if args["map_indexes"] == nil {
		chosen = []*int{nil}
	}
	if len(tasks)*len(chosen) > maxQuestions {
		return nil, fmt.Errorf("xcom_pull asks for more than %d XComs: leave out map_indexes to get all of a task's at once", maxQuestions)
	}
	results := []any{}
	for _, query.Task = range tasks {
		for _, query.MapIndex = range chosen {
			value, err := c.xcom(query)
			if err != nil {
				return nil, err
			}
			results = append(results, args["default"])
			if value.Found {
				results[len(results)-1] = value.Value
			}
		}
	}
	if manyTasks || manyIndexes {
		return results, nil
	}
	return results[0], nil
}

// directory is an object with an attribute for each name that get knows, and Python's get method.
func directory(params string, get func(name string) (any, bool, error)) *template.Object {
	names := strings.Fields(strings.ReplaceAll(params, "?", ""))
	return &template.Object{Get: get, Methods: map[string]template.Method{"get": {
		Params: params,
		Call: func(args map[string]any) (any, error) {
			name, ok := args[names[0]].(string)
			if !ok {
				return nil, errors.New("get needs a name as text")
			}
			value, found, err := get(name)
			if !found {
				value = args[names[1]]
			}
			return value, err
		},
	}}}
}

func (c *Context) variables(asJSON bool) *template.Object {
	type variable string
	return directory("key default?", func(name string) (any, bool, error) {
		value, err := once(c, variable(name), func() (api.Value, error) { return c.source.Variable(name) })
		var text string
		if err == nil && value.Found {
			err = json.Unmarshal(value.Value, &text)
		}
		switch {
		case err != nil:
			return nil, false, fmt.Errorf("read the variable %q: %w", name, err)
		case !value.Found || !asJSON:
			return text, value.Found, nil
		case !json.Valid([]byte(text)):
			return nil, false, fmt.Errorf("the variable %q does not hold JSON: read it with var.value", name)
		}
		return json.RawMessage(text), true, nil
	})
}

func (c *Context) connections() *template.Object {
	type connection string
	return directory("conn_id default_conn?", func(name string) (any, bool, error) {
		conn, err := once(c, connection(name), func() (*api.Connection, error) { return c.source.Connection(name) })
		if err != nil {
			return nil, false, fmt.Errorf("read the connection %q: %w", name, err)
		}
		if conn == nil {
			return nil, false, nil
		}
		found := object(name, pairs("conn_id", name, "conn_type", conn.Type, "host", orNone(conn.Host), "port", orNone(conn.Port),
			"login", orNone(conn.Login), "password", orNone(conn.Password), "schema", orNone(conn.Schema),
			"extra", orNone(string(conn.Extra)), "extra_dejson", orEmpty(conn.Extra)))
		found.Methods = map[string]template.Method{"get_uri": {Call: func(map[string]any) (any, error) { return connectionURI(conn), nil }}}
		return found, true, nil
	})
}

// connectionURI writes a connection in Airflow's form.
func connectionURI(conn *api.Connection) string {
	uri := url.URL{Scheme: strings.ReplaceAll(conn.Type, "_", "-"), Host: conn.Host}
	if conn.Port != 0 {
		uri.Host = net.JoinHostPort(conn.Host, strconv.Itoa(conn.Port))
	}
	if conn.Password != "" {
		uri.User = url.UserPassword(conn.Login, conn.Password)
	} else if conn.Login != "" {
		uri.User = url.User(conn.Login)
	}
	if conn.Schema != "" {
		uri.Path = "/" + conn.Schema
	}
	var flat map[string]string
	query := url.Values{}
	if json.Unmarshal(orEmpty(conn.Extra), &flat) != nil {
		flat = map[string]string{"__extra__": string(conn.Extra)}
	}
	for key, value := range flat {
		query.Set(key, value)
	}
	uri.RawQuery = query.Encode()
	return uri.String()
}
