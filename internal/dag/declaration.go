package dag

import (
	"reflect"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/dag/dates"
	"github.com/freshet-dev/freshet/internal/dag/syntax"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// Limits on a dataset's description, whoever gives it. They are listed in docs/limits.md.
const (
	MaxDatasetColumns = 10_000
	MaxDatasetTags    = 100
	MaxLabelBytes     = 500 // in an owner or a tag
	maxDatasetAliases = 100
	maxTextBytes      = 16 << 10
	maxDocBytes       = 1 << 20
)

// datasetDoc is a document that has dataset in place of name. Its tags are those of document.
type datasetDoc struct {
	origin
	Dataset     uri         `json:"dataset" is:"required" doc:"The dataset's URI."`
	Description string      `json:"description,omitzero" doc:"What it holds, in a sentence or two."`
	DocMD       string      `json:"doc_md,omitzero" doc:"Longer documentation, in Markdown."`
	Owner       string      `json:"owner,omitzero" doc:"Who answers for it. Default: the owner that events report, or else that of the task that writes it."`
	Tags        []string    `json:"tags,omitzero" doc:"Words to filter datasets by."`
	Aliases     []uri       `json:"aliases,omitzero" doc:"Other URIs of the same data."`
	Columns     []Column    `json:"columns,omitzero" doc:"Its columns, or those of them that need more said than events report."`
	Freshness   *promiseDoc `json:"freshness,omitzero" doc:"A promise about how up to date it is."`
}

// Column is a column of a dataset.
type Column struct {
	Name        string   `json:"name" is:"short" doc:"Its name. That of a nested field is joined to its parent's with a dot."`
	Type        string   `json:"type,omitzero" doc:"Its type."`
	Description string   `json:"description,omitzero" doc:"What it holds."`
	Tags        []string `json:"tags,omitzero" doc:"Words that mark it, such as pii."`
}

type promiseDoc struct {
	origin
	By       string   `json:"by,omitzero" doc:"When an update is due: a time of day such as 10:00, or a cron."`
	Timezone string   `json:"timezone,omitzero" doc:"The IANA time zone of by and of the days off. Default: UTC."`
	MaxAge   duration `json:"max_age,omitzero" min:"1" doc:"The longest time allowed without an update."`
	calendarDoc
}

// Declaration is a dataset's document that has passed its checks.
type Declaration struct {
	URI                       string
	Description, DocMD, Owner string
	Tags, Aliases             []string
	Columns                   []Column
	Freshness                 []Freshness

	Canonical []byte // the document as compact JSON, which LoadDeclaration reads
	Line      int    // where it starts in its source
}

// DeclarationFromInput reads a DatasetInput as the GraphQL server hands it over. Its error is Problems.
func DeclarationFromInput(input map[string]any) (*Declaration, error) {
	var r syntax.Reader
	root := r.ReadInput(reflect.ValueOf(input), 0)
	root.Kind = syntax.Map // a nil input is an empty one
	if r.Problems != nil {
		return nil, r.Problems
	}
	declaration, problems := (&decoder{input: true}).declaration(&root)
	if problems != nil {
		return nil, problems
	}
	return declaration, nil
}

// LoadDeclaration reads a Declaration's Canonical form again.
func LoadDeclaration(canonical []byte) (*Declaration, error) {
	root, err := syntax.ReadCanonical(canonical)
	if err != nil {
		return nil, err
	}
	declaration, problems := (&decoder{stored: true}).declaration(root)
	if problems != nil {
		return nil, problems
	}
	return declaration, nil
}

// isDeclaration reports whether a document is about a dataset.
func isDeclaration(root *syntax.Node) bool {
	return root.Kind == syntax.Map && root.At("dataset") != root && root.At("name") == root
}

func (d *decoder) declaration(root *syntax.Node) (*Declaration, Problems) {
	d.findings = nil
	doc := new(datasetDoc)
	d.object(root, reflect.ValueOf(doc).Elem())
	made := &Declaration{URI: string(doc.Dataset), Description: doc.Description, DocMD: doc.DocMD, Owner: doc.Owner, Tags: doc.Tags,
		Aliases: slices.DeleteFunc(distinct(doc.Aliases), func(alias string) bool { return alias == string(doc.Dataset) }), Columns: doc.Columns,
		Line: int(root.Line)}
	if promise := doc.Freshness; promise != nil && promise.src != nil {
		if location, err := dates.LoadLocation(strings.TrimSpace(promise.Timezone)); err != nil {
			d.report(promise.src.At("timezone"), "%v", err)
		} else {
			made.Freshness = d.promises(freshnessDoc{promise.origin, doc.Dataset, promise.By, promise.MaxAge},
				timetable.Timetable{Location: location, Calendar: d.calendar(promise.calendarDoc, promise.src)})
		}
	}
	if d.findings != nil {
		return made, syntax.Locate(root, "", d.findings, d.files())
	}
	made.Canonical = jsontext.Must(doc)
	return made, nil
}

func (doc *datasetDoc) check(d *decoder, n *syntax.Node) {
	d.checkText(n.At("description"), doc.Description, maxTextBytes)
	d.checkText(n.At("doc_md"), doc.DocMD, maxDocBytes)
	d.checkText(n.At("owner"), doc.Owner, MaxLabelBytes)
	d.checkTags(n.At("tags"), doc.Tags)
	if len(doc.Aliases) > maxDatasetAliases {
		d.report(n.At("aliases"), "a dataset may declare at most %d aliases", maxDatasetAliases)
	}
	if slices.ContainsFunc(doc.Aliases, func(alias uri) bool { return len(alias)+len(doc.Dataset) > dataseturi.MaxAliasBytes }) {
		d.report(n.At("aliases"), "a URI and its alias may together have at most %d bytes", dataseturi.MaxAliasBytes)
	}
	if len(doc.Columns) > MaxDatasetColumns {
		d.report(n.At("columns"), "a dataset may have at most %d columns", MaxDatasetColumns)
	}
	seen := map[string]bool{}
	for _, column := range doc.Columns {
		name := dataseturi.Fold(string(doc.Dataset), column.Name)
		if seen[name] && name != "" {
			d.report(n.At("columns"), "the column %s is listed twice", syntax.Quote(column.Name))
		}
		seen[name] = true
	}
}

func (c *Column) check(d *decoder, n *syntax.Node) {
	d.checkText(n.At("name"), c.Name, MaxLabelBytes)
	d.checkText(n.At("type"), c.Type, maxTextBytes)
	d.checkText(n.At("description"), c.Description, maxTextBytes)
	d.checkTags(n.At("tags"), c.Tags)
}

func (p *promiseDoc) check(d *decoder, n *syntax.Node) {
	if strings.TrimSpace(p.By) == "" && p.MaxAge == 0 {
		d.report(n, "by or max_age is required")
	}
}

func (d *decoder) checkTags(n *syntax.Node, tags []string) {
	if len(tags) > MaxDatasetTags {
		d.report(n, "expected at most %d tags", MaxDatasetTags)
	}
	for _, tag := range tags {
		d.checkText(n, tag, MaxLabelBytes)
	}
}

func (d *decoder) checkText(n *syntax.Node, text string, most int) {
	if len(text) > most {
		d.report(n, "expected at most %d bytes, but found %d", most, len(text))
	}
}
