package graph

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vikstrous/dataloadgen"
)

// loaders batches the reads that each item of a list would otherwise make alone. An operation has its own.
type loaders struct {
	mu     sync.Mutex
	byName map[string]any

	life context.Context // of the operation, until its answer has been sent

	readingOutput sync.Mutex
	holdsPlace    bool // among those that may keep much output in memory
	outputRead    int
	outputShown   atomic.Int64
	facetBytes    atomic.Int64
}

type loadersKey struct{}

func withLoaders(ctx context.Context) context.Context {
	return context.WithValue(ctx, loadersKey{}, &loaders{life: ctx})
}

// loaderWait is how long a loader waits for the other items of a list to ask.
const loaderWait = 500 * time.Microsecond

// load gets a key's value from the operation's loader of that name. fetch reads at most batch keys, and may leave some out.
// Nothing is kept afterwards, so that what follows a mutation sees it.
func load[K comparable, V any](ctx context.Context, name string, key K, batch int, fetch func(context.Context, []K) (map[K]V, error)) (V, error) {
	if !inList(ctx) {
		found, err := fetch(ctx, []K{key})
		return found[key], err
	}
	all := ctx.Value(loadersKey{}).(*loaders)
	all.mu.Lock()
	loader, ok := all.byName[name].(*dataloadgen.Loader[K, V])
	if !ok {
		loader = dataloadgen.NewLoader(func(ctx context.Context, keys []K) ([]V, []error) {
			found, err := fetch(ctx, keys)
			if err != nil {
				return nil, []error{err}
			}
			values := make([]V, len(keys))
			for i, key := range keys {
				values[i] = found[key]
			}
			return values, nil
		}, dataloadgen.WithWait(loaderWait), dataloadgen.WithBatchCapacity(batch))
		if all.byName == nil {
			all.byName = map[string]any{}
		}
		all.byName[name] = loader
	}
	all.mu.Unlock()
	defer loader.Clear(key)
	return loader.Load(ctx, key)
}

// placeInQuery is the same for the items of a list, and differs wherever a field may have other arguments or selections.
// A loader that reads only what is selected needs it in its name.
func placeInQuery(ctx context.Context) (place string) {
	for field := graphql.GetFieldContext(ctx); field != nil; field = field.Parent {
		if field.Field.Field != nil {
			place += " " + field.Object + "." + field.Field.Alias
		}
	}
	return place
}

func inList(ctx context.Context) bool {
	for field := graphql.GetFieldContext(ctx); field != nil; field = field.Parent {
		if field.Index != nil {
			return true
		}
	}
	return false
}
