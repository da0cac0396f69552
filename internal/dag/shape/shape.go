// Package shape reads, from the tags of a struct of the document model, which keys it has and what each takes.
package shape

import (
	"math"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/freshet-dev/freshet/internal/dag/syntax"
)

// Field is one key of the model, as its struct tags describe it.
type Field struct {
	Key, Doc string
	Template string
	Is       string
	Min      int64
	Index    []int
	Type     reflect.Type
}

func (f *Field) Required() bool { return f.Is == "required" || f.Is == "short" }

// Shape is the keys of one struct of the model.
type Shape struct {
	Fields   []*Field
	ByKey    map[string]*Field
	ByCamel  map[string]*Field
	Required []*Field
	Short    *Field
	Actions  []string
}

var shapes sync.Map // reflect.Type to *Shape

// Of returns the shape of a struct type.
func Of(t reflect.Type) *Shape {
	if known, ok := shapes.Load(t); ok {
		return known.(*Shape)
	}
	s := &Shape{ByKey: map[string]*Field{}, ByCamel: map[string]*Field{}}
	for _, member := range reflect.VisibleFields(t) {
		key, _, _ := strings.Cut(member.Tag.Get("json"), ",")
		if key == "" {
			continue
		}
		f := &Field{
			Key: key, Doc: member.Tag.Get("doc"), Template: member.Tag.Get("template"), Is: member.Tag.Get("is"),
			Min: math.MinInt64, Index: member.Index, Type: member.Type,
		}
		if least, err := strconv.ParseInt(member.Tag.Get("min"), 10, 64); err == nil {
			f.Min = least
		}
		s.Fields = append(s.Fields, f)
		s.ByKey[key], s.ByCamel[syntax.CamelCase(key)] = f, f
		if f.Required() {
			s.Required = append(s.Required, f)
		}
		switch f.Is {
		case "short":
			s.Short = f
		case "action":
			s.Actions = append(s.Actions, key)
		}
	}
	shapes.Store(t, s)
	return s
}
