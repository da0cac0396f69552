package dag

import (
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/dag/syntax"
	"github.com/freshet-dev/freshet/internal/template"
)

// templateModes gives the values of the template tag their meaning. One more, "expression", is a bare expression.
var templateModes = map[string]template.Mode{
	"text": template.Text, "bash": template.Bash, "sql": template.SQL, "url": template.URL, "header": template.Header, itemMode: template.Text,
}

// itemMode is the mode of the values of expand.
const itemMode = "item"

// dateNames are the context names that stand for a single date.
var dateNames = []string{"logical_date", "ds", "ds_nodash", "ts", "ts_nodash", "ts_nodash_with_tz"}

// templateChecker checks each distinct template of a source once.
type templateChecker struct {
	checked  map[[2]string]checkedTemplate // by mode and text
	dateName string                        // one of dateNames that the current DAG uses
}

type checkedTemplate struct {
	names []string // of the context, that it uses
	err   error
}

func isTemplate(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#")
}

// checkTemplates checks the text at any depth of n.
func (d *decoder) checkTemplates(n *syntax.Node, mode string) {
	if mode == "" || d.stored {
		return
	}
	for i := range n.Children {
		if n.Kind == syntax.List || i%2 == 1 {
			d.checkTemplates(&n.Children[i], mode)
		}
	}
	if n.Text != "" && (mode == "expression" || isTemplate(n.Text)) {
		if result := d.templates.check(n.Text, mode); result.err != nil {
			d.report(n, "bad template: %v", result.err)
		} else if mode == itemMode && slices.Contains(result.names, "item") {
			d.report(n, "a value of expand cannot use item, which it is part of: combine the values in the action")
		}
	}
}

func (t *templateChecker) check(text, mode string) checkedTemplate {
	result, known := t.checked[[2]string{mode, text}]
	if !known {
		if mode == "expression" {
			result.names, result.err = template.CheckExpression(text)
		} else {
			result.names, result.err = template.Check(text, templateModes[mode])
		}
		if t.checked == nil {
			t.checked = map[[2]string]checkedTemplate{}
		}
		t.checked[[2]string{mode, text}] = result
	}
	if t.dateName == "" {
		t.dateName = firstDateName(result.names)
	}
	return result
}

func firstDateName(names []string) string {
	if i := slices.IndexFunc(names, func(name string) bool { return slices.Contains(dateNames, name) }); i >= 0 {
		return names[i]
	}
	return ""
}

// refuseTemplates refuses a template in a key that is never rendered, where it would be taken as it stands.
// It looks at the key's text, at the items of its list, or at the names of its mapping.
func (d *decoder) refuseTemplates(owner *syntax.Node, keys ...string) {
	for _, key := range keys {
		value := owner.At(key)
		if d.stored || value == owner {
			continue
		}
		refuse := func(n *syntax.Node, what string) {
			if isTemplate(n.Text) {
				d.report(n, "%s is not rendered, so it cannot hold a template: write the value itself", what)
			}
		}
		for _, item := range value.Items {
			refuse(item, key)
		}
		for name := range value.Pairs {
			refuse(name, "a name in "+key)
		}
	}
}
