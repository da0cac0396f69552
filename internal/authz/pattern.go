package authz

import (
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag/syntax"
)

// Matches reports whether a name fits a pattern, in which * stands for any text.
func Matches(pattern, name string) bool {
	if pattern == Everything {
		return true
	}
	part, pattern, starred := strings.Cut(pattern, "*")
	rest, ok := strings.CutPrefix(name, part)
	if !starred {
		return ok && rest == ""
	}
	for ok {
		part, pattern, starred = strings.Cut(pattern, "*")
		if !starred {
			return strings.HasSuffix(rest, part)
		}
		_, rest, ok = strings.Cut(rest, part)
	}
	return false
}

// MatchesAny reports whether a name fits one of the patterns.
func MatchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return Matches(pattern, name) })
}

// Limits on a list of patterns.
const (
	MaxPatterns     = 200
	maxPatternBytes = 250
)

// CheckPatterns refuses patterns that no DAG's name could fit, such as a regular expression or a list with commas.
func CheckPatterns(patterns []string) error {
	if len(patterns) > MaxPatterns {
		return api.Errorf(api.LimitExceeded, "at most %d DAG patterns can be given: use * to cover several DAGs with one", MaxPatterns)
	}
	foreign := func(r rune) bool { return r != '*' && !syntax.IsNameRune(r) }
	for _, pattern := range patterns {
		if pattern == "" || len(pattern) > maxPatternBytes || strings.ContainsFunc(pattern, foreign) {
			return api.Errorf(api.BadInput, "%.60q is not a pattern of DAG names: use up to %d letters, digits and _ . - with * for any text", pattern, maxPatternBytes)
		}
	}
	return nil
}
