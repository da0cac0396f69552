package dagdiff

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/freshet-dev/freshet/internal/dag"
)

// settings holds values as text, by their dotted names. What is not set is left out.
type settings map[string]string

func differences(before, after settings) (found []Setting) {
	for name, value := range before {
		if after[name] != value {
			found = append(found, Setting{name, value, after[name]})
		}
	}
	for name, value := range after {
		if _, had := before[name]; !had && value != "" {
			found = append(found, Setting{name, "", value})
		}
	}
	slices.SortFunc(found, func(a, b Setting) int { return cmp.Compare(a.Name, b.Name) })
	return found
}

// dagSettings reads a DAG's own settings from its document, so that they are shown as they were written.
func dagSettings(canonical []byte) (settings, error) {
	var document map[string]json.RawMessage
	if err := json.Unmarshal(canonical, &document); err != nil {
		return nil, fmt.Errorf("read a DAG's document: %w", err)
	}
	found := settings{}
	for key, value := range document {
		switch key {
		case "name", "tasks", "groups", "paused": // paused counts only when a DAG is first registered
		case "python_source": // whose file may hold DAGs that the reader may not view
			found[key] = fmt.Sprintf("a file with digest %.6x", sha256.Sum256(value))
		default:
			found.addJSON(key, value)
		}
	}
	return found, nil
}

func (s settings) addJSON(name string, value json.RawMessage) {
	var text string
	var members map[string]json.RawMessage
	switch {
	case json.Unmarshal(value, &text) == nil && text != "":
		s[name] = text
	case json.Unmarshal(value, &members) == nil && len(members) > 0:
		for key, member := range members {
			s.addJSON(name+"."+key, member)
		}
	default:
		s[name] = string(value)
	}
}

// taskSettings reads a compiled task, in which defaults are applied. It goes by reflection, so that no new key is missed.
func taskSettings(graph *dag.Graph, task *dag.Task) settings {
	own := *task
	// These are shown as edges, or follow from them.
	own.Upstream, own.Downstream, own.Setups, own.Teardowns, own.Inlets, own.Outlets, own.Index = nil, nil, nil, nil, nil, nil, 0
	own.ChecksOnly = false // it follows from the action and the checks
	if own.Owner == graph.Owner {
		own.Owner = ""
	}
	found := settings{}
	found.add("", reflect.ValueOf(own))
	return found
}

func (s settings) add(name string, value reflect.Value) {
	if value.IsZero() {
		return
	}
	switch known := value.Interface().(type) {
	case *dag.Task:
		s[name] = known.Name
	case json.RawMessage:
		s.addJSON(name, known)
	case []string:
		s[name] = fmt.Sprintf("%q", known)
	case fmt.Stringer:
		s[name] = known.String()
	default:
		s.addParts(name, value)
	}
}

func (s settings) addParts(name string, value reflect.Value) {
	below := func(part any) string { return strings.TrimPrefix(fmt.Sprint(name, ".", part), ".") }
	switch value.Kind() {
	case reflect.Pointer, reflect.Interface:
		if value.Elem().IsZero() {
			s[name] = fmt.Sprint(value.Elem())
		}
		s.add(name, value.Elem())
	case reflect.Struct:
		for field, member := range value.Fields() {
			if field.IsExported() && field.Anonymous {
				s.add(name, member)
			} else if field.IsExported() {
				s.add(below(keyOf(field)), member)
			}
		}
	case reflect.Map:
		for key, member := range value.Seq2() {
			s[below(key)] = `""` // unless it has a value
			if !member.IsZero() {
				delete(s, below(key))
				s.add(below(key), member)
			}
		}
	case reflect.Slice:
		for i := range value.Len() {
			s.add(below(i), value.Index(i))
		}
	default:
		s[name] = fmt.Sprint(value)
	}
}

var wordStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([a-z])([A-Z])`) })

// keyOf returns a field's name in the style of a document's keys.
func keyOf(field reflect.StructField) string {
	if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
		return key
	}
	return strings.ToLower(wordStart().ReplaceAllString(field.Name, "${1}_$2"))
}
