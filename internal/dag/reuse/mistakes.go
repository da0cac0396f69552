package reuse

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/dag/syntax"
	"github.com/freshet-dev/freshet/internal/template"
)

// Warnings returns the likely mistakes in the files of values that have been read.
func (f *Folder) Warnings() (warnings syntax.Problems) {
	warn := func(n *syntax.Node, message string) {
		warnings = append(warnings, syntax.Problem{File: f.paths[n.File], Line: int(n.Line), Column: int(n.Column), Message: message})
	}
	var usual *syntax.Node // every _values.yaml together
	for _, path := range f.paths[1:] {
		root, inherited := f.files[path].root, stem(path) == valuesName
		if inherited {
			usual = valuesOver(root, usual)
		}
		if inherited || slices.Contains(f.overrides, path) {
			eachTemplate(root, func(n *syntax.Node) {
				if reads, _ := template.Reads(n.Text); reads.Names != nil || earlyTemplate().MatchString(n.Text) {
					warn(n, "a file of values is not rendered, so a task would get these braces as text: write the template in the DAG")
				}
			})
		}
	}
	for _, path := range f.overrides {
		if file := f.files[path]; file != nil && file.root != nil && usual != nil {
			misspeltKeys(file.root, usual, warn)
		}
	}
	return warnings[:min(len(warnings), syntax.MaxProblems)]
}

// maxComparedKeys bounds the mappings in which every key is compared with every other.
const maxComparedKeys = 500

// misspeltKeys finds the keys of an override that nearly name a value which it leaves as it is. Production would get the usual one.
func misspeltKeys(override, usual *syntax.Node, warn func(*syntax.Node, string)) {
	if override.Kind != syntax.Map || usual.Kind != syntax.Map || max(len(override.Children), len(usual.Children)) > 2*maxComparedKeys {
		return
	}
	var kept []string
	for key := range usual.Pairs {
		if override.Get(key.Text) == nil {
			kept = append(kept, key.Text)
		}
	}
	for key, value := range override.Pairs {
		if under := usual.Get(key.Text); under != nil {
			misspeltKeys(value, under, warn)
		} else if hint := syntax.DidYouMean(key.Text, slices.Values(kept)); hint != "" && len(key.Text) > 2 { // eu is no slip for us
			warn(key, fmt.Sprintf("%s overrides nothing%s: correct it, or add it to _values.yaml", syntax.Quote(key.Text), hint))
		}
	}
}

// NameHint returns advice for a file that was read as a DAG although its name is nearly that of a shared file, and "" for any other.
func NameHint(path string) string {
	switch name := strings.ToLower(filepath.Base(path)); {
	case strings.Contains(name, "default"):
		return "if the file holds defaults, call it _defaults.yaml"
	case strings.Contains(name, "value"):
		return "if the file holds values, call it _values.yaml, or NAME.values.yaml for --values"
	}
	return ""
}
