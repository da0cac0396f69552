package airflowapi

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/variable"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/settings"
	"github.com/freshet-dev/freshet/internal/values"
)

func listVariables(c *call) (any, error) {
	return page(c, "variables", c.DB.Variable.Query().Where(like[predicate.Variable](c, "variable_key_pattern", variable.FieldName)...).
		Order(c.order("id", map[string]string{"id": variable.FieldID, "key": variable.FieldName})), showVariable)
}

func (c *call) variable() (*ent.Variable, error) {
	name := c.request.PathValue("key")
	v, err := c.Resolvers.Query().Variable(c.ctx, name)
	return found(v, err, "variable %q", name)
}

func getVariable(c *call) (any, error) {
	v, err := c.variable()
	if err = cmp.Or(err, c.check()); err != nil {
		return nil, err
	}
	return showVariable(c, v)
}

func showVariable(c *call, v *ent.Variable) (object, error) {
	value, err := c.Resolvers.Variable().Value(c.ctx, v)
	return with(object{"key": v.Name, "value": orElse(value, values.Masked), "description": nullIfEmpty(v.Description)}, pick(c, nil, object{"is_encrypted": true}), ""), err
}

type variableBody struct {
	Key         string
	Value       json.RawMessage
	Description *string
}

// set stores a value that is not text as its JSON. The mask that a secret was read as leaves that secret as it is.
func (c *call) set(body variableBody, old *ent.Variable) (any, error) {
	var value *string
	if json.Unmarshal(body.Value, &value) != nil && len(body.Value) > 0 {
		value = new(string(compact(body.Value)))
	}
	if old != nil && old.Secret && orElse(value, "") == values.Masked {
		value = nil
	}
	v, err := c.Resolvers.Mutation().SetVariable(c.ctx, body.Key, value, nil, body.Description, nil, nil)
	if err != nil {
		return nil, err
	}
	return showVariable(c, v)
}

func addVariable(c *call) (any, error) {
	var body variableBody
	if err := cmp.Or(c.body(&body), c.check(), settings.CheckName("variable", body.Key)); err != nil {
		return nil, err
	}
	old, err := c.Resolvers.Query().Variable(c.ctx, body.Key)
	if err != nil {
		return nil, err
	} else if old != nil && c.version == 2 {
		return nil, api.Errorf(api.Conflict, "there is a variable %q already: change it with PATCH", body.Key)
	}
	c.status = pick(c, http.StatusOK, http.StatusCreated)
	return c.set(body, old)
}

func changeVariable(c *call) (any, error) {
	var body variableBody
	old, err := c.variable()
	if err = cmp.Or(err, c.body(&body, "is_encrypted")); err != nil {
		return nil, err
	}
	if body.Key != "" && body.Key != old.Name {
		c.failf("the key in the body is not the one in the path")
	}
	body.Key = old.Name
	if mask := c.list("update_mask"); len(mask) > 0 {
		if !slices.Contains(mask, "value") {
			body.Value = nil
		}
		if !slices.Contains(mask, "description") {
			body.Description = nil
		}
	}
	if err := c.check(); err != nil {
		return nil, err
	}
	return c.set(body, old)
}

func deleteVariable(c *call) (any, error) {
	name := c.request.PathValue("key")
	existed, err := c.Resolvers.Mutation().DeleteVariable(c.ctx, name)
	if err == nil && !existed {
		err = api.Errorf(api.NotFound, "there is no variable %q", name)
	}
	return nil, err
}
