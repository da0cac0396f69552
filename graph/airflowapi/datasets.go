package airflowapi

import (
	"cmp"
	"encoding/json"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
)

// An asset's name is its URI, as in Airflow unless it was given another.

func listDatasets(c *call) (any, error) {
	query := c.DB.Dataset.Query().Where(dataset.MainIDIsNil()).WithDependencies(func(q *ent.DependencyQuery) { q.WithDag() }).
		Where(like[predicate.Dataset](c, "uri_pattern", dataset.FieldURI)...).Where(like[predicate.Dataset](c, "name_pattern", dataset.FieldURI)...).
		Order(c.order("id", map[string]string{"id": dataset.FieldID, "uri": dataset.FieldURI, "name": dataset.FieldURI}))
	c.flag("only_active")
	return page(c, pick(c, "datasets", "assets"), query, showDataset)
}

func showDataset(c *call, d *ent.Dataset) (object, error) {
	made := c.stamp(&d.CreatedAt)
	links := map[api.LinkKind][]object{api.DatasetLink: {}, api.OutletLink: {}, api.InletLink: {}}
	for _, link := range d.Edges.Dependencies {
		shown := object{"dag_id": link.Edges.Dag.Name, "created_at": made, "updated_at": made}
		if link.Kind != api.DatasetLink {
			shown["task_id"] = link.TaskName
		}
		links[link.Kind] = append(links[link.Kind], shown)
	}
	return with(object{"id": d.ID, "uri": d.URI, "extra": object{}, "created_at": made, "updated_at": made, "producing_tasks": links[api.OutletLink]},
		pick(c, object{"consuming_dags": links[api.DatasetLink]},
			object{"name": d.URI, "group": "asset", "scheduled_dags": links[api.DatasetLink], "consuming_tasks": links[api.InletLink], "aliases": []object{}}), ""), nil
}

// onlyID asks a mutation for its result's ID alone, which a caller who may write but not read may know.
var onlyID = graphql.CollectedField{Field: &ast.Field{}, Selections: ast.SelectionSet{&ast.Field{Name: "id"}}}

func addEvent(c *call) (any, error) {
	var body struct {
		URI   string `json:"dataset_uri"`
		ID    int    `json:"asset_id"`
		Extra json.RawMessage
	}
	err := c.body(&body)
	extra := compact(body.Extra)
	if pick(c, body.URI == "", body.ID == 0) {
		c.failf("%s is missing", pick(c, "dataset_uri", "asset_id"))
	} else if len(extra) > 0 && extra[0] != '{' && string(extra) != "null" {
		c.failf("extra must be a JSON object")
	}
	if err = cmp.Or(err, c.check()); err != nil {
		return nil, err
	}
	// As in Airflow, a dataset that nothing names is taken for a slip. A caller who may only report cannot be told that.
	d := &ent.Dataset{URI: body.URI}
	if c.version == 2 {
		d, err = c.DB.Dataset.Get(c.ctx, body.ID)
		d, err = found(d, err, "asset with ID %d: IDs here are not Airflow's, and GET /api/v2/assets lists them", body.ID)
	} else if authz.Caller(c.ctx).Can(authz.View, authz.Everything) {
		d, err = c.Resolvers.Query().Dataset(c.ctx, body.URI)
		d, err = found(d, err, "dataset %q", body.URI)
	}
	if err != nil {
		return nil, err
	}
	uri := pick(c, body.URI, d.URI)
	update, err := c.Resolvers.Mutation().UpdateDataset(graphql.WithFieldContext(c.ctx, &graphql.FieldContext{Field: onlyID}), uri, nil, nil, nil, extra)
	if err != nil {
		return nil, err
	}
	return with(object{"id": update.ID, "extra": objectOrEmpty(extra), "source_map_index": -1, "created_dagruns": []object{}, "timestamp": c.stamp(new(c.Now()))},
		pick(c, object{"dataset_id": d.ID, "dataset_uri": uri}, object{"asset_id": d.ID, "uri": uri, "name": uri, "group": "asset"}),
		"source_dag_id source_task_id source_run_id"), nil
}
