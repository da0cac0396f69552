package dag

import (
	"encoding/json"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/freshet-dev/freshet/internal/dag/shape"
	"github.com/freshet-dev/freshet/internal/dag/syntax"
)

func TestGraphQLSchemaIsValidAndDescribed(t *testing.T) {
	const declared = "scalar JSON directive @goModel(model: String) on INPUT_OBJECT | ENUM type Query { dag(input: DagInput): Int }"
	loaded, err := gqlparser.LoadSchema(&ast.Source{Input: declared}, &ast.Source{Input: string(GraphQLSchema())})
	if err != nil {
		t.Fatal(err)
	}
	for _, model := range modelTypes {
		for _, f := range loaded.Types[model.name+"Input"].Fields {
			if f.Description == "" {
				t.Errorf("%s.%s has no description", model.name, f.Name)
			}
		}
	}
}

func TestJSONSchemaJudgesDocuments(t *testing.T) {
	var parsed jsonschema.Schema
	if err := json.Unmarshal(JSONSchema(), &parsed); err != nil {
		t.Fatal(err)
	}
	resolved, err := parsed.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	for source, valid := range map[string]bool{
		everything(t): true, string(parseOne(t, everything(t)).Canonical): true,
		"{name: d, tasks: [{name: t, retrys: 1}]}": false, "{tasks: []}": false, "{name: d, match: never}": false,
		`{for_each: "{{ values.all }}", name: d, match: "{{ each.m }}", tasks: [{name: t, retries: "{{ each.n }}"}, {include: a.part.yaml, with: {a: 1}}]}`: true,
		`{name: d, tasks: [{name: t, retries: "{{ ds }}"}]}`: false, "{name: d, for_each: 3}": false,
	} {
		var value any
		if err := json.Unmarshal(new(syntax.Reader).ReadYAML([]byte(source))[0].AppendJSON(nil), &value); err != nil {
			t.Fatal(err)
		}
		if err := resolved.Validate(value); (err == nil) != valid {
			t.Errorf("got %.500v for %.60s", err, source)
		}
	}
}

func TestTheReferenceCoversEveryKeyAndItsExamplesParse(t *testing.T) {
	page, err := os.ReadFile("../../docs/dag-document.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, model := range modelTypes {
		if slices.Contains(datasetTypes, model.typ) {
			continue
		}
		for _, f := range shape.Of(model.typ).Fields {
			if !strings.Contains(string(page), "`"+f.Key+"`") {
				t.Errorf("the page does not mention %s of %s", f.Key, model.name)
			}
			if !strings.Contains(everything(t), f.Key+":") && model.typ != reflect.TypeFor[axisDoc]() {
				t.Errorf("everything.yaml does not use %s of %s", f.Key, model.name)
			}
		}
	}
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if len(examples) == 0 {
		t.Error("the page has no examples")
	}
	for _, example := range examples {
		parseOne(t, example[1])
	}
}

// datasetTypes are the parts of the model that docs/datasets.md describes.
var datasetTypes = []reflect.Type{reflect.TypeFor[datasetDoc](), reflect.TypeFor[Column](), reflect.TypeFor[promiseDoc]()}

func TestThePageOnDatasetsCoversEveryKeyAndItsExampleParses(t *testing.T) {
	page, err := os.ReadFile("../../docs/datasets.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, typ := range datasetTypes {
		for _, f := range shape.Of(typ).Fields {
			if !strings.Contains(string(page), "`"+f.Key+"`") {
				t.Errorf("the page does not mention %s of %s", f.Key, modelName(typ))
			}
		}
	}
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(page)[1]
	if found, err := ParseSource(example); len(found.Datasets) != 1 {
		t.Errorf("the example gives %+v, %v", found, err)
	}
}
