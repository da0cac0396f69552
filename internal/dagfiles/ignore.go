package dagfiles

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/freshet-dev/freshet/internal/textfile"
)

const (
	freshetIgnore = ".freshetignore"
	airflowIgnore = ".airflowignore"
)

func isIgnoreFile(name string) bool { return name == freshetIgnore || name == airflowIgnore }

// ignoreRules are the lines of the ignore files in a folder and above it. The last that matches decides.
type ignoreRules []ignoreRule

type ignoreRule struct {
	base        string // the ignore file's folder, from the root
	matches     func(path string) bool
	keeps       bool
	foldersOnly bool
}

func (rules ignoreRules) ignore(path string, folder bool) bool {
	for _, rule := range slices.Backward(rules) {
		if (folder || !rule.foldersOnly) && rule.matches(strings.TrimPrefix(path[len(rule.base):], "/")) {
			return !rule.keeps
		}
	}
	return false
}

// with adds the lines of an ignore file. A bad line is reported, and the others still hold.
func (rules ignoreRules) with(source []byte, base string, regexps bool) (ignoreRules, error) {
	source, err := textfile.Decode(source)
	if err != nil {
		return rules, err
	}
	rules = slices.Clip(rules)
	parse := globRule
	if regexps {
		parse = regexpRule
	}
	var problems []error
	for i, line := range strings.Split(string(source), "\n") {
		line = strings.TrimSuffix(line, "\r")
		if trimmed := strings.TrimSpace(line); trimmed == "" || trimmed[0] == '#' {
			continue
		}
		rule, err := parse(line)
		if err != nil {
			problems = append(problems, fmt.Errorf("line %d: %w", i+1, err))
			continue
		}
		rule.base = base
		rules = append(rules, rule)
	}
	return rules, errors.Join(problems...)
}

// regexpRule matches anywhere in a path, as Airflow's does.
func regexpRule(line string) (ignoreRule, error) {
	line, _, _ = strings.Cut(line, "#")
	pattern, err := regexp.Compile(strings.TrimSpace(line))
	if err != nil {
		return ignoreRule{}, err
	}
	return ignoreRule{matches: pattern.MatchString}, nil
}

// globRule reads a line in gitignore's syntax, and allows a comment after it as Airflow does.
func globRule(line string) (ignoreRule, error) {
	var rule ignoreRule
	line, _, _ = strings.Cut(line, " #")
	pattern := strings.TrimRight(line, " \t")
	if strings.HasSuffix(pattern, `\`) && pattern != line {
		pattern += " "
	}
	pattern, rule.keeps = strings.CutPrefix(pattern, "!")
	pattern, rule.foldersOnly = strings.CutSuffix(pattern, "/")
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	if strings.HasSuffix(pattern, "/**") {
		pattern += "/*" // what is inside the folder, but not the folder
	}
	pattern = strings.NewReplacer(`\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`).Replace(strings.TrimPrefix(pattern, "/"))
	if !doublestar.ValidatePattern(pattern) {
		return rule, fmt.Errorf("%q is not a valid pattern", line)
	}
	rule.matches = func(path string) bool { return doublestar.MatchUnvalidated(pattern, path) }
	return rule, nil
}
