package views

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/fileerror"
	"github.com/freshet-dev/freshet/internal/authz"
)

// FileErrors lists the refused files whose errors the caller may read. all sees everything.
//
// A refused file may be about any DAG, so a viewer of only some is shown it only if they are the author of all that follow it.
func FileErrors(ctx context.Context, all *ent.Client, most int) ([]*ent.FileError, error) {
	if err := authz.RequireSome(ctx, authz.View); err != nil {
		return nil, err
	}
	refused, own, err := refusedFiles(ctx, all, most)
	return slices.DeleteFunc(refused, func(row *ent.FileError) bool { return !own(row) }), err
}

// FileErrorsOf returns the errors of some files that DAGs follow, or of folders around them. Where the caller may not
// read an error, it says only that there is one.
func FileErrorsOf(ctx context.Context, all *ent.Client, files []string, most int) (map[string]*ent.FileError, error) {
	refused, own, err := refusedFiles(ctx, all, most)
	found := map[string]*ent.FileError{}
	for _, row := range refused {
		shown := row
		if !own(row) {
			shown = &ent.FileError{File: row.File, Since: row.Since, Message: "the reason is shown to the authors of all the DAGs in this file"}
		}
		for _, file := range files {
			if lies(file, row.File) {
				found[file] = shown
			}
		}
	}
	return found, err
}

func lies(file, within string) bool {
	return file == within || strings.HasPrefix(file, within+string(filepath.Separator))
}

// refusedFiles also returns a test of whether the caller may read an error.
func refusedFiles(ctx context.Context, all *ent.Client, most int) (refused []*ent.FileError, own func(*ent.FileError) bool, _ error) {
	caller := authz.Caller(ctx)
	refused, err := all.FileError.Query().Order(fileerror.ByFile()).Limit(most).All(ctx)
	if len(refused) == 0 || caller.Can(authz.View, authz.Everything) {
		return refused, func(*ent.FileError) bool { return true }, err
	}
	paths := make([]string, len(refused))
	for i, row := range refused {
		paths[i], row.Message = row.File, caller.Hide(row.Message)
	}
	dags, err := all.Dag.Query().Where(entdag.Synced(true), entdag.Active(true), entdag.FileIn(paths...)).Select(entdag.FieldName, entdag.FieldFile).All(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("read the DAGs of the refused files: %w", err)
	}
	authored := map[string]bool{}
	for _, d := range dags {
		soFar, seen := authored[d.File]
		authored[d.File] = (soFar || !seen) && caller.Can(authz.Author, d.Name)
	}
	return refused, func(row *ent.FileError) bool { return authored[row.File] }, nil
}
