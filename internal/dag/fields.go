package dag

import (
	"math"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/freshet-dev/freshet/internal/dag/syntax"
)

// field is one key of the model, as its struct tags describe it.
type field struct {
	key, doc string
	template string
	is       string
	min      int64
	index    []int
	typ      reflect.Type
}

func (f *field) required() bool { return f.is == "required" || f.is == "short" }

// shape is the keys of one struct of the model.
type shape struct {
	fields   []*field
	byKey    map[string]*field
	byCamel  map[string]*field
	required []*field
	short    *field
	actions  []string
}

var shapes sync.Map // reflect.Type to *shape

func shapeOf(t reflect.Type) *shape {
	if known, ok := shapes.Load(t); ok {
		return known.(*shape)
	}
	s := &shape{byKey: map[string]*field{}, byCamel: map[string]*field{}}
	for _, member := range reflect.VisibleFields(t) {
		key, _, _ := strings.Cut(member.Tag.Get("json"), ",")
		if key == "" {
			continue
		}
		f := &field{
			key: key, doc: member.Tag.Get("doc"), template: member.Tag.Get("template"), is: member.Tag.Get("is"),
			min: math.MinInt64, index: member.Index, typ: member.Type,
		}
		if least, err := strconv.ParseInt(member.Tag.Get("min"), 10, 64); err == nil {
			f.min = least
		}
		s.fields = append(s.fields, f)
		s.byKey[key], s.byCamel[syntax.CamelCase(key)] = f, f
		if f.required() {
			s.required = append(s.required, f)
		}
		switch f.is {
		case "short":
			s.short = f
		case "action":
			s.actions = append(s.actions, key)
		}
	}
	shapes.Store(t, s)
	return s
}
