package transport

import (
	"net/http"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
)

// These keep to what clients expect, where the libraries beneath do not.

// DropDraftLocations takes out of a schema the directive location that gqlparser has from a draft of the specification.
// A client that does not know it, such as Python's graphql-core, cannot load the schema at all.
func DropDraftLocations(schema *ast.Schema) {
	const draft = "DIRECTIVE_DEFINITION"
	for _, directive := range schema.Directives {
		directive.Locations = slices.DeleteFunc(directive.Locations, func(l ast.DirectiveLocation) bool { return l == draft })
	}
	locations := schema.Types["__DirectiveLocation"]
	locations.EnumValues = slices.DeleteFunc(locations.EnumValues, func(v *ast.EnumValueDefinition) bool { return v.Name == draft })
}

// protocolSpeller sends the header that names a WebSocket's subprotocol as RFC 6455 spells it. net/http would write
// Sec-Websocket-Protocol, which Python's gql does not find.
type protocolSpeller struct{ http.ResponseWriter }

func (w protocolSpeller) WriteHeader(status int) {
	const spelled = "Sec-WebSocket-Protocol"
	header := w.Header()
	if chosen := header.Get(spelled); chosen != "" {
		header.Del(spelled)
		header[spelled] = []string{chosen}
		defer header.Set(spelled, chosen) // the library reads its choice back
	}
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets the connection be hijacked.
func (w protocolSpeller) Unwrap() http.ResponseWriter { return w.ResponseWriter }
