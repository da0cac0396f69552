package openlineage

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/api"
)

// maxAssertions bounds those that are taken from one event. The worst are kept.
const maxAssertions = 10_000

// assertion is an item of the dataQualityAssertions facet, or of the one that Great Expectations sends in its place.
type assertion struct {
	Assertion, ExpectationType, Name, Column, Severity string
	Success                                            *bool
	Expected, Actual                                   json.RawMessage // text by the specification, but some send numbers
}

// Checks returns the assertions of an event, as the results of checks. Those that have one name on one dataset, as two
// expectations of a kind on one column do, count as the worst of them.
func (e *Event) Checks() (checks []api.Check) {
	for _, list := range [][]Dataset{e.Inputs, e.Outputs} {
		for i := range list {
			for _, one := range list[i].assertions() {
				if check, ok := one.check(list[i].URI); ok {
					checks = append(checks, check)
				}
			}
		}
	}
	if len(checks) == 0 {
		return nil
	}
	slices.SortStableFunc(checks, func(a, b api.Check) int { return b.State.Rank() - a.State.Rank() })
	seen := map[[2]string]bool{}
	checks = slices.DeleteFunc(checks, func(c api.Check) bool {
		repeated := seen[[2]string{c.URI, c.Name}]
		seen[[2]string{c.URI, c.Name}] = true
		return repeated
	})
	return checks[:min(len(checks), maxAssertions)]
}

// assertions looks in both places: the specification makes this an input facet, but dbt-ol sends it as a facet of the dataset too,
// and with --consume-structured-logs only as that.
func (d *Dataset) assertions() []assertion {
	for _, facets := range [...]rawFacets{d.useFacets, d.facets} {
		for _, name := range [...]string{"dataQualityAssertions", "greatExpectations_assertions"} {
			if facet := facets[name]; facet != nil {
				if found := facetAs[struct{ Assertions []assertion }](facet).Assertions; len(found) > 0 {
					return found
				}
			}
		}
	}
	return nil
}

func (a assertion) check(uri string) (_ api.Check, ok bool) {
	name := cmp.Or(a.Assertion, a.ExpectationType)
	if name != "" && a.Column != "" {
		name += "(" + a.Column + ")"
	}
	c := api.Check{URI: uri, Name: cmp.Or(a.Name, name), State: api.CheckFailed, Source: api.SourceOpenLineage, Column: a.Column}
	switch {
	case c.Name == "" || a.Success == nil:
		return c, false
	case *a.Success:
		c.State = api.CheckPassed
	case strings.EqualFold(a.Severity, "warn") || strings.EqualFold(a.Severity, "warning"):
		c.State = api.CheckWarned
	}
	var parts []string
	if actual := plainText(a.Actual); actual != "" {
		parts = append(parts, "found "+actual)
	}
	if expected := plainText(a.Expected); expected != "" {
		parts = append(parts, "expected "+expected)
	}
	c.Message = strings.Join(parts, ", ")
	return c.Storable(), true
}

func plainText(value json.RawMessage) (text string) {
	if value != nil && json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}
