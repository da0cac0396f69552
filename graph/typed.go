package graph

import (
	"context"
	"encoding/json"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagtext"
	"github.com/freshet-dev/freshet/graph/model"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dag/reuse"
)

// setAsideShared returns the texts that hold DAGs, and the folder that the others make. No file is read from the server's disk.
func setAsideShared(files []*model.DagSourceInput) (own []*model.DagSourceInput, _ *reuse.Folder) {
	var shared reuse.Listed
	for _, file := range files {
		if !shared.Add(given(file.File), file.Source, "", given(file.Values)) {
			own = append(own, file)
		}
	}
	return own, shared.Folder()
}

// typedFilesOf returns what was typed for a version, if the caller may view every DAG that came of it.
func (r *Resolver) typedFilesOf(ctx context.Context, version *ent.DagVersion) (files []*reuse.TypedFile, _ error) {
	if version.TextDigest == "" {
		return nil, nil
	}
	row, err := r.state.Store.Read.DagText.Query().Where(dagtext.Digest(version.TextDigest)).Only(ctx)
	if err != nil {
		return nil, ent.MaskNotFound(err) // an edit has replaced it meanwhile
	}
	var typed dag.Typed
	if err := json.Unmarshal(row.Content, &typed); err != nil || !authz.Caller(ctx).CanAll(authz.View, typed.Dags) {
		return nil, err
	}
	for i := range typed.Files {
		files = append(files, &typed.Files[i])
	}
	return files, nil
}
