package render

import (
	"encoding/json"
	"slices"

	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/template"
)

// RenderItem renders the values of a mapped instance's item that were typed in the document. Those that came from an XCom
// stay as they are. Every template does this first, and it is done once, so that all fields see the same item.
func (c *Context) RenderItem() error {
	// The item's own templates come back here, and find no item.
	if !c.itemBegun {
		c.itemBegun = true
		c.item, c.itemErr = c.renderItem()
	}
	return c.itemErr
}

func (c *Context) renderItem() (json.RawMessage, error) {
	item, expansion := c.work.Item, c.work.Task.Expand
	if len(item) == 0 || string(item) == "null" {
		return nil, nil
	}
	if expansion == nil || len(expansion.Templated) == 0 {
		return item, nil
	}
	names, values, err := members(item)
	if err != nil {
		return nil, fieldError("expand", err)
	}
	rendered := []byte{'{'}
	for i, name := range names {
		value, changed := values[i], false
		if slices.Contains(expansion.Templated, name) {
			if value, changed, err = c.structure("expand."+name, value, 0, false); err != nil {
				return nil, err
			}
		}
		if changed {
			c.record("expand."+name, template.Document(value))
		}
		if i > 0 {
			rendered = append(rendered, ',')
		}
		rendered = append(append(append(rendered, jsontext.Must(name)...), ':'), value...)
	}
	return append(rendered, '}'), nil
}
