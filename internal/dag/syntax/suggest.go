package syntax

import (
	"fmt"
	"iter"
	"strings"

	"github.com/agnivade/levenshtein"
)

// DidYouMean returns a clause that suggests the candidate nearest to word, or "" when none is near.
func DidYouMean(word string, candidates iter.Seq[string]) string {
	const longest = 250
	if len(word) > longest {
		return ""
	}
	plain := strings.NewReplacer("_", "", "-", "", " ", "")
	word = plain.Replace(strings.ToLower(word))
	best, least := "", min(3, (len(word)+2)/3)
	for candidate := range candidates {
		other := plain.Replace(strings.ToLower(candidate))
		distance := least + 1
		if strings.HasSuffix(other, "."+word) {
			distance = 1
		} else if len(other) <= len(word)+least && len(word) <= len(other)+least {
			distance = levenshtein.ComputeDistance(word, other)
		}
		if distance < least || distance == least && (best == "" || candidate < best) {
			best, least = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" (did you mean %q?)", best)
}
