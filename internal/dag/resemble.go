package dag

import (
	"regexp"
	"slices"

	"github.com/freshet-dev/freshet/internal/dag/syntax"
	"github.com/freshet-dev/freshet/internal/textfile"
)

// tellingKeys are those of which, beside its name, a DAG has at least one.
var tellingKeys = []string{"tasks", "schedule", "on_datasets", "freshness", "track_only", "for_each", "include"}

// describingKeys are those of which a dataset's document has at least one.
var describingKeys = []string{"description", "owner", "tags", "aliases", "columns", "freshness"}

var nameLine, tasksLine = regexp.MustCompile(`(?m)^(- )?name:|"name"\s*:`), regexp.MustCompile(`(?m)^ {0,2}tasks:|"tasks"\s*:`)

// Resembles reports whether a YAML or JSON text is meant as DAGs or datasets, however faulty, and is not some other tool's file.
func Resembles(source []byte) bool {
	source, err := textfile.Decode(source)
	if err != nil {
		return false
	}
	var r syntax.Reader
	documents := r.Read(source)
	if r.Stopped {
		return nameLine.Match(source) && tasksLine.Match(source)
	}
	for _, document := range documents {
		for _, root := range document.Items {
			if isDeclaration(root) && root.Get("dataset").Kind == syntax.Text && slices.ContainsFunc(describingKeys, func(key string) bool { return root.Get(key) != nil }) {
				return true
			}
			if root.Get("name") != nil && slices.ContainsFunc(tellingKeys, func(key string) bool { return root.Get(key) != nil }) {
				return true
			}
		}
	}
	return false
}
