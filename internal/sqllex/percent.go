package sqllex

import (
	"regexp"
	"strings"
)

// PercentPlaceholder matches %s or %(name)s at the start of text, and captures the name.
var PercentPlaceholder = regexp.MustCompile(`^%(?:s\b|\(([\pL\d_]+)\)s)`)

// UnescapePercents reads a query as psycopg does if it has one of psycopg's placeholders: in quoted text, %% becomes %.
// Outside quotes %% is left for whoever binds the placeholders, since %%s must not turn into one.
func (l Lexer) UnescapePercents(query string) string {
	if !strings.Contains(query, "%%") {
		return query
	}
	var out strings.Builder
	hasPlaceholder := false
	for rest := query; rest != ""; {
		token := l.Next(rest)
		if strings.HasPrefix(rest, "%%") {
			token.Text = "%%"
		}
		hasPlaceholder = hasPlaceholder || token.Text == "%" && PercentPlaceholder.MatchString(rest)
		rest = rest[len(token.Text):]
		if token.Kind == String || token.Kind == QuotedName || token.Kind == DollarQuoted {
			token.Text = strings.ReplaceAll(token.Text, "%%", "%")
		}
		out.WriteString(token.Text)
	}
	if !hasPlaceholder {
		return query
	}
	return out.String()
}
