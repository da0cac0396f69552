package openlineage

import (
	"maps"

	"github.com/freshet-dev/freshet/internal/sets"
)

// Respell gives the run's datasets the URIs that spell returns, and merges those that thereby become one.
func (r *Run) Respell(spell func(uri string) string) {
	all := func(uris []string) (spelled []string) {
		for _, uri := range uris {
			spelled = append(spelled, spell(uri))
		}
		return sets.Distinct(spelled)
	}
	r.Updated.URIs = all(r.Updated.URIs)
	for _, uses := range []Uses{r.Inputs, r.Outputs} {
		old := maps.Clone(uses)
		clear(uses)
		for uri, use := range old {
			if other := uses[spell(uri)]; other != nil {
				use.Facets.Include(other.Facets)
				use.Lifecycle.set(other.Lifecycle.At, other.Lifecycle.Value)
				use.Aliases = append(use.Aliases, other.Aliases...)
			}
			use.Aliases, uses[spell(uri)] = all(use.Aliases), use
		}
	}
}

// Include adds what was said of the dataset under another spelling of its URI.
func (p *Profile) Include(other *Profile) {
	p.Facets.Include(other.Facets)
	if p.Columns == nil {
		p.Columns = map[string]latest{}
	}
	for job, theirs := range other.Columns {
		claim := p.Columns[job]
		claim.set(theirs.At, theirs.Value)
		p.Columns[job] = claim
	}
}
