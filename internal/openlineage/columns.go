package openlineage

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
)

// Field is a column in a dataset's schema.
type Field struct {
	Name, Type, Description string
	Fields                  []Field
}

// MaxColumns bounds the columns of a schema that are listed, and those that a walk returns.
const MaxColumns = 10_000

// Schema lists a dataset's columns, each nested one after its parent and with its parent's name before its own.
func (f Facets) Schema() []Field { return slices.Clone(readSchema("", f.Get("schema"))) }

var (
	readSchema        = remembering(parseSchema)
	readColumnLineage = remembering(parseColumnLineage)
)

func parseSchema(_ string, text []byte) (flat []Field) {
	var add func(prefix string, fields []Field)
	add = func(prefix string, fields []Field) {
		for _, field := range fields {
			if name := prefix + field.Name; field.Name != "" && len(name) <= maxNameBytes && len(flat) < MaxColumns {
				flat = append(flat, Field{Name: name, Type: field.Type, Description: field.Description})
				add(name+".", field.Fields)
			}
		}
	}
	add("", facetAs[Field](text).Fields)
	return flat
}

// Column is a column of a dataset. With no name it is the dataset's rows as a whole.
type Column struct{ Dataset, Name string }

func (c Column) compare(other Column) int {
	return cmp.Or(cmp.Compare(c.Dataset, other.Dataset), cmp.Compare(c.Name, other.Name))
}

// Transformation is how one column bears on another.
type Transformation struct {
	Type        string `json:"type"`
	Subtype     string `json:"subtype,omitempty"`
	Description string `json:"description,omitempty"`
	Masking     bool   `json:"masking,omitempty"`
}

// Link is the record that one column is made from another.
type Link struct {
	From, To        Column
	Job             string
	Transformations []Transformation
}

func (l Link) compare(other Link) int {
	return cmp.Or(l.To.compare(other.To), l.From.compare(other.From), cmp.Compare(l.Job, other.Job))
}

type columnClaim struct {
	links  []Link
	digest string
}

// Links lists where the dataset's columns come from, as far as the event says. The caller must not change them.
func (d *Dataset) Links() []Link { return d.columns.links }

type inputField struct {
	Name
	Field           string
	Transformations []Transformation
}

func parseColumnLineage(uri string, text []byte) *columnClaim {
	if text == nil || string(text) == "null" {
		return nil
	}
	facet := facetAs[struct {
		Deleted bool `json:"_deleted"`
		Fields  map[string]struct {
			InputFields                                   []inputField
			TransformationType, TransformationDescription string // older clients have these instead of transformations
		}
		Dataset []inputField
	}](text)
	claim := &columnClaim{}
	uris := map[Name]string{}
	add := func(column string, inputs []inputField, otherwise []Transformation) {
		for _, in := range inputs {
			if _, known := uris[in.Name]; !known {
				uris[in.Name], _ = in.URI()
			}
			if in.Transformations == nil {
				in.Transformations = otherwise
			}
			if !facet.Deleted && uris[in.Name] != "" && in.Field != "" && isName(in.Field) && isName(column) {
				claim.links = append(claim.links, Link{From: Column{uris[in.Name], in.Field}, To: Column{uri, column}, Transformations: in.Transformations})
			}
		}
	}
	add("", facet.Dataset, nil)
	for _, column := range slices.Sorted(maps.Keys(facet.Fields)) {
		field := facet.Fields[column]
		var old []Transformation
		if field.TransformationType != "" || field.TransformationDescription != "" {
			old = []Transformation{{Type: "DIRECT", Subtype: field.TransformationType, Masking: field.TransformationType == "MASKED"}}
			if len(field.TransformationDescription) <= maxNameBytes { // it is stored once for each input
				old[0].Description = field.TransformationDescription
			}
		}
		add(column, field.InputFields, old)
	}
	slices.SortStableFunc(claim.links, Link.compare)
	digest := sha256.Sum256(Encode(claim.links))
	claim.digest = hex.EncodeToString(digest[:16])
	return claim
}
