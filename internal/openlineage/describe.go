package openlineage

import (
	"bytes"
	"slices"
	"strings"
	"time"
)

// These follow OpenLineage's documentation, ownership, tags and schema facets of a dataset.

// Description is what a dataset's facets say of it. What they do not say is empty.
type Description struct {
	Text, Owner string
	Tags        []string
	ColumnTags  map[string][]string
}

// Describe reads a dataset's facets. Of several owners it takes the first. A tag is its key, or key:value if it has a value other than true.
func (f Facets) Describe() Description {
	d := Description{Text: facetAs[struct{ Description string }](f.Get("documentation")).Description, ColumnTags: map[string][]string{}}
	if owners := facetAs[struct{ Owners []struct{ Name string } }](f.Get("ownership")).Owners; len(owners) > 0 {
		d.Owner = owners[0].Name
	}
	for _, tag := range facetAs[struct {
		Tags []struct{ Key, Value, Field string }
	}](f.Get("tags")).Tags {
		text := tag.Key
		if tag.Value != "" && !strings.EqualFold(tag.Value, "true") {
			text += ":" + tag.Value
		}
		switch {
		case tag.Key == "":
		case tag.Field != "":
			d.ColumnTags[tag.Field] = append(d.ColumnTags[tag.Field], text)
		default:
			d.Tags = append(d.Tags, text)
		}
	}
	return d
}

// Descriptive is the facets behind Describe and Schema.
type Descriptive [4][]byte

// Descriptive returns them as they are now.
func (f Facets) Descriptive() Descriptive {
	return Descriptive{f["documentation"].Value, f["ownership"].Value, f["tags"].Value, f["schema"].Value}
}

// Equal reports whether two have the same texts.
func (d Descriptive) Equal(other Descriptive) bool {
	return slices.EqualFunc(d[:], other[:], bytes.Equal)
}

// Sighting is the columns that a dataset had at some time.
type Sighting struct {
	URI     string
	At      time.Time
	Columns []Field
}

// LastSighting returns the latest schema among the facets of a URI, if there is one.
func (f Facets) LastSighting(uri string) []Sighting {
	if columns := f.Schema(); columns != nil {
		return []Sighting{{uri, f["schema"].At.Time(), columns}}
	}
	return nil
}

// Sightings returns what an event adds to the history of the dataset's columns, given the facets that came before it.
// A repeat of the latest schema adds nothing, since the facets keep its time. So a different schema comes with that one.
func (d *Dataset) Sightings(at Stamp, before Facets) []Sighting {
	next, old := facet{at, d.facets["schema"]}, before["schema"]
	if next.Value == nil || at >= old.At && bytes.Equal(next.Value, old.Value) {
		return nil
	}
	seen, last := Facets{"schema": next}.LastSighting(d.URI), before.LastSighting(d.URI)
	if at < old.At || at == old.At && !greater(next.Value, old.Value) {
		return append(seen, last...)
	}
	return append(last, seen...)
}
