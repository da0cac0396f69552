package graph

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/try"
	"github.com/freshet-dev/freshet/ent/xcom"
	"github.com/freshet-dev/freshet/graph/transport"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/logs"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/values"
)

// These read what a try left. Logs and XComs come from the unguarded client, for a task instance that the caller has already been let see.

// maxOutputBytes bounds the logs and XComs that one request reads.
const maxOutputBytes = 256 << 20

var errTooMuchOutput = api.Errorf(api.LimitExceeded, "one request may read %d MiB of logs and XComs: ask for fewer", maxOutputBytes>>20)

// loadOutput is load for values that may be large. It reads one batch at a time, and none once the request has had its share.
func loadOutput[K comparable, V any](ctx context.Context, r *Resolver, name string, key K, batch int, size func(V) int, fetch func(context.Context, []K) (map[K]V, error)) (V, error) {
	all := ctx.Value(loadersKey{}).(*loaders)
	value, err := load(ctx, name, key, batch, func(ctx context.Context, keys []K) (map[K]V, error) {
		all.readingOutput.Lock()
		defer all.readingOutput.Unlock()
		if all.outputRead > maxOutputBytes {
			return nil, errTooMuchOutput
		}
		if err := r.awaitPlaceForOutput(ctx, all); err != nil {
			return nil, err
		}
		found, err := fetch(ctx, keys)
		for _, value := range found {
			all.outputRead += size(value)
		}
		return found, err
	})
	if all.outputShown.Add(int64(size(value))) > maxOutputBytes { // aliases can show one value many times
		return *new(V), errTooMuchOutput
	}
	return value, err
}

// Requests take turns to keep more than smallOutput in memory, which bounds what all of them together do.
// A log that is longer than shortLog is not kept at all, where the transport can read it as it sends it.
const (
	smallOutput = 8 << 20
	shortLog    = 64 << 10
)

func (r *Resolver) awaitPlaceForOutput(ctx context.Context, all *loaders) error {
	if all.outputRead <= smallOutput || all.holdsPlace || graphql.GetOperationContext(ctx).Operation.Operation == ast.Subscription {
		return nil
	}
	select {
	case r.largeOutput <- struct{}{}:
		all.holdsPlace = true
		context.AfterFunc(all.life, func() { <-r.largeOutput })
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (r *Resolver) readLog(ctx context.Context, try api.TryRef) (string, error) {
	db, batch := r.state.Store.Read, 2
	if transport.CanStream(ctx) {
		extent, err := load(ctx, "log extents", try, 100, func(ctx context.Context, tries []api.TryRef) (map[api.TryRef]logs.Extent, error) {
			return logs.Extents(ctx, db, tries)
		})
		switch {
		case err != nil || extent.Bytes == 0:
			return "", err
		case extent.Bytes <= shortLog:
			batch = 100
		case ctx.Value(loadersKey{}).(*loaders).outputShown.Add(int64(extent.Bytes)) > maxOutputBytes:
			return "", errTooMuchOutput
		default:
			return transport.Streamed(ctx, func(ctx context.Context, write func(string) error) error {
				return logs.Stream(ctx, db, try, extent.End, write)
			}), nil
		}
	}
	return loadOutput(ctx, r, "logs", try, batch, func(text string) int { return len(text) }, func(ctx context.Context, tries []api.TryRef) (map[api.TryRef]string, error) {
		texts, err := logs.Read(ctx, db, tries)
		byTry := map[api.TryRef]string{}
		for i, text := range texts {
			byTry[tries[i]] = text
		}
		return byTry, err
	})
}

func (r *Resolver) readXComs(ctx context.Context, instanceID int) ([]*api.XCom, error) {
	return loadOutput(ctx, r, "xcoms", instanceID, 32, func(xcoms []*api.XCom) (size int) {
		for _, x := range xcoms {
			size += len(x.Key) + len(x.Value)
		}
		return size
	}, r.xcoms)
}

func (r *Resolver) xcoms(ctx context.Context, instanceIDs []int) (map[int][]*api.XCom, error) {
	rows, err := r.state.Store.Read.XCom.Query().Where(xcom.InstanceIDIn(instanceIDs...)).Order(xcom.ByKey()).All(ctx)
	if err != nil {
		return nil, err
	}
	found := map[int][]*api.XCom{}
	for _, row := range rows {
		shown := &api.XCom{Key: row.Key, Value: row.Value, Secret: row.Secret}
		if row.Secret {
			shown.Value = json.RawMessage(`"` + values.Masked + `"`)
		}
		found[row.InstanceID] = append(found[row.InstanceID], shown)
	}
	return found, r.hideChildRuns(ctx, found)
}

// tries lists an instance's stored tries, and its latest if the instance still stands for that.
func (r *Resolver) tries(ctx context.Context, ti *ent.TaskInstance) ([]*ent.Try, error) {
	stored, err := load(ctx, "tries", ti.ID, store.Chunk, func(ctx context.Context, ids []int) (map[int][]*ent.Try, error) {
		rows, err := r.db.Try.Query().Where(try.InstanceIDIn(ids...)).Order(try.ByNumber()).All(ctx)
		return sets.Grouped(rows, func(t *ent.Try) int { return t.InstanceID }), err
	})
	if err != nil || ti.StartedAt == nil || len(stored) > 0 && stored[len(stored)-1].Number >= ti.TryNumber {
		return stored, err
	}
	return append(slices.Clip(stored), &ent.Try{Number: ti.TryNumber, State: ti.State, ScheduledAt: ti.ScheduledAt, StartedAt: ti.StartedAt,
		EndedAt: ti.EndedAt, Runner: ti.Runner, ExitCode: ti.Detail.ExitCode, Error: ti.Error, Rendered: ti.Rendered}), nil
}
