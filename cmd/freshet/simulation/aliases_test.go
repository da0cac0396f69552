package simulation

import (
	"fmt"
	"slices"
	"strings"
)

// Each dataset has a spare URI. No task writes that, but DAGs read it and updates come under it, and steps make it an alias
// of the dataset and split it off again.
const sparePrefix = "gs://spare/"

func spareOf(uri string) string { return sparePrefix + strings.TrimPrefix(uri, "s3://") }

// ownerOf is the reverse of spareOf, and leaves other URIs as they are.
func ownerOf(uri string) string {
	if rest, spare := strings.CutPrefix(uri, sparePrefix); spare {
		return "s3://" + rest
	}
	return uri
}

// aliases holds the datasets whose spare URI is now an alias.
type aliases map[string]bool

// same reports whether two URIs now name one dataset.
func (a aliases) same(one, other string) bool {
	return one == other || ownerOf(one) == ownerOf(other) && a[ownerOf(one)]
}

// isOf reports whether an update now belongs to the dataset with a URI.
func (u *update) isOf(uri string) bool { return u.aliases.same(u.uri, uri) }

func (d *dag) listensTo(u *update) bool { return slices.ContainsFunc(d.OnDatasets.datasets(), u.isOf) }

// alias takes the verbs alias and unalias.
func (w *world) alias(s step) {
	uri, joins := ownerOf(s.Dataset), s.Verb == "alias"
	if w.aliases[uri] == joins {
		return
	}
	source := fmt.Sprintf("{dataset: %q}", uri)
	if joins {
		source = fmt.Sprintf("{dataset: %q, aliases: [%q]}", uri, spareOf(uri))
	}
	if !w.send(`mutation($source: String!) { applyDags(source: $source) { __typename } }`, vars{"source": source}, nil) {
		return
	}
	w.aliases[uri] = joins
	for _, d := range w.dags {
		// Earlier updates start no DAG that a join brings. After a split, none is pending for a DAG that does not listen to it.
		d.owed = filter(d.owed, func(u *update) bool { return joins || ownerOf(u.uri) != uri || d.listensTo(u) })
		d.updatesChanged = true
		for _, r := range d.runs {
			r.unchecked = true
		}
	}
	w.observeAs(s.Verb)
	w.checkHistories(uri, spareOf(uri))
}

const historyFollowsURIs = "a dataset has the updates that were recorded under its URIs, and no others"

func (w *world) checkHistories(uris ...string) {
	for _, uri := range uris {
		var answer struct{ Dataset struct{ Updates page[node] } }
		w.query(`query($uri: String!) { dataset(uri: $uri) { updates(first: 1000) { edges { node { id } } } } }`, vars{"uri": uri}, &answer)
		stored := answer.Dataset.Updates.nodes()
		for _, u := range w.updates {
			if listed := slices.Contains(stored, node{u.id}); listed != u.isOf(uri) && (listed || !u.withdrawn) {
				violate(historyFollowsURIs, "it is %t that %s lists %s", listed, uri, u)
			}
		}
	}
}

// aliasStep picks a dataset whose spare URI some DAG names, or now and then any.
func (g *generator) aliasStep(w *world, s *step) bool {
	s.Dataset = ownerOf(g.dataset())
	if len(g.spares) > 0 && g.chance(85) {
		s.Dataset = ownerOf(pick(g, g.spares...))
	}
	return g.spares != nil && w.aliases[s.Dataset] == (s.Verb == "unalias")
}
