package dbt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/openlineage"
)

// URI returns that of a model's or a source's dataset, and "" for any other node.
func (n *Node) URI(namespace string) string {
	if !n.IsModel() && !n.IsSource() {
		return ""
	}
	uri, _ := openlineage.Name{Namespace: namespace, Name: n.relation()}.URI() // a name that can be no URI has no dataset
	return uri
}

// relation returns the full name of the node's table.
func (n *Node) relation() string {
	parts := []string{n.Database, n.Schema, cmp.Or(n.Identifier, n.Alias, n.Name)}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ".")
}

// Lineage returns that of a task which builds the selected models. With others, it may also build the rest.
func (m *Manifest) Lineage(namespace string, selected Set, others bool) (*api.Lineage, error) {
	found := &api.Lineage{AsOf: m.GeneratedAt}
	uris := map[*Node]string{}
	for _, n := range m.Nodes {
		uris[n] = n.URI(namespace)
	}
	for _, n := range m.Nodes {
		if !n.IsModel() || uris[n] == "" || !selected[n] && !others {
			continue
		}
		model := api.Model{ID: n.ID, URI: uris[n], Unsure: !selected[n]}
		for _, input := range n.Inputs() {
			if uri := uris[input]; uri != "" && uri != model.URI && !slices.Contains(model.From, uri) {
				model.From = append(model.From, uri)
			}
		}
		found.Models = append(found.Models, model)
	}
	if len(found.Models) > api.MaxModels {
		return nil, fmt.Errorf("the task has %d models, and the limit is %d: select fewer", len(found.Models), api.MaxModels)
	}
	return found, nil
}

// A batch of Docs is stored in one transaction, and travels in one request.
const (
	docsInBatch  = 100
	bytesInBatch = 256 << 10
)

// Docs returns, in batches, what the project says about the selected models and the sources that they select from.
func (m *Manifest) Docs(namespace string, selected Set) (batches [][]api.DatasetDoc) {
	size, seen := 0, map[string]bool{"": true}
	for _, n := range m.Nodes { // models come before sources, and so win where both are one table
		wanted := n.IsModel() && selected[n] || n.IsSource() && readsInto(n, selected, Set{})
		if !wanted || seen[n.URI(namespace)] {
			continue
		}
		doc := api.DatasetDoc{URI: n.URI(namespace), Source: n.IsSource(), Description: strings.TrimSpace(n.Description), Owner: n.owner(), Tags: n.Tags}
		for _, c := range n.Columns[:min(len(n.Columns), dag.MaxDatasetColumns)] {
			column := dag.Column{Name: c.Name, Type: c.Type, Description: strings.TrimSpace(c.Description)}
			if len(c.Tags) > 0 {
				column.Tags = c.Tags
			}
			doc.Columns = append(doc.Columns, column)
		}
		if len(batches) == 0 || len(batches[len(batches)-1]) == docsInBatch || size > bytesInBatch {
			batches, size = append(batches, nil), 0
		}
		seen[doc.URI], size = true, size+len(jsontext.Must(doc))
		batches[len(batches)-1] = append(batches[len(batches)-1], doc)
	}
	return batches
}

// readsInto reports whether a selected model selects from a node, itself or through ephemeral models.
func readsInto(n *Node, selected, seen Set) bool {
	seen[n] = true
	return slices.ContainsFunc(n.Children, func(child *Node) bool {
		if child.IsModel() {
			return selected[child]
		}
		return !seen[child] && readsInto(child, selected, seen)
	})
}
