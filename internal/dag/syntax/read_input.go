package syntax

import (
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-dev/freshet/internal/jsontext"
)

// ReadInput builds nodes from the Go values that a GraphQL server makes of a DagInput.
func (r *Reader) ReadInput(v reflect.Value, depth int) Node {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	var n Node
	if !r.admit(&n, 1, depth) || !v.IsValid() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.IsNil() {
		return n
	}
	switch value := v.Interface().(type) {
	case json.RawMessage:
		if !json.Valid(value) {
			r.stop(&n, "%s is not JSON", Quote(string(value)))
			return n
		}
		return withoutPlaces(r.ReadJSON(value, depth))
	case json.Number:
		return Node{Kind: numberNode, Text: string(value)}
	case encoding.TextMarshaler:
		if text, err := value.MarshalText(); err == nil {
			return Node{Kind: Text, Text: string(text)}
		}
	}
	switch {
	case v.Kind() == reflect.String:
		return Node{Kind: Text, Text: v.String()}
	case v.Kind() == reflect.Bool:
		return Node{Kind: boolNode, Text: strconv.FormatBool(v.Bool())}
	case v.CanInt(), v.CanUint():
		return Node{Kind: numberNode, Text: fmt.Sprintf("%d", v.Interface())}
	case v.CanFloat() && !math.IsInf(v.Float(), 0) && !math.IsNaN(v.Float()):
		return Node{Kind: numberNode, Text: string(jsontext.Must(v.Float()))}
	case v.Kind() == reflect.Slice:
		n = Node{Kind: List, Children: make([]Node, v.Len())}
		for i := range n.Children {
			n.Children[i] = r.ReadInput(v.Index(i), depth+1)
		}
	case v.Kind() == reflect.Map && v.Type().Key().Kind() == reflect.String:
		n = Node{Kind: Map, Children: make([]Node, 0, 2*v.Len())}
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			n.Children = append(n.Children, Node{Kind: Text, Text: key.String()}, r.ReadInput(v.MapIndex(key), depth+1))
		}
	default:
		r.stop(&n, "a value of type %s has no JSON form", v.Type())
	}
	return n
}

// withoutPlaces drops positions that would count from the start of one field and not of the request.
func withoutPlaces(n Node) Node {
	n.Line, n.Column = 0, 0
	for i := range n.Children {
		n.Children[i] = withoutPlaces(n.Children[i])
	}
	return n
}
