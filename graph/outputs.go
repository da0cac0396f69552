package graph

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/try"
	"github.com/freshet-dev/freshet/ent/xcom"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/logs"
	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/values"
)

// These read what a try left. They use the unguarded client, for a task instance that the caller has already been let see.

// maxLogBytes bounds the logs that one request reads.
const maxLogBytes = 256 << 20

var errTooManyLogs = api.Errorf(api.LimitExceeded, "one request may read %d MiB of logs: ask for fewer", maxLogBytes>>20)

func (r *Resolver) readLog(ctx context.Context, try api.TryRef) (string, error) {
	all := ctx.Value(loadersKey{}).(*loaders)
	return load(ctx, "logs", try, 16, func(ctx context.Context, tries []api.TryRef) (map[api.TryRef]string, error) {
		all.readingLogs.Lock()
		defer all.readingLogs.Unlock()
		if all.logBytes > maxLogBytes {
			return nil, errTooManyLogs
		}
		texts, err := logs.Read(ctx, r.state.Store.Read, tries)
		byTry := map[api.TryRef]string{}
		for i, text := range texts {
			byTry[tries[i]] = text
			all.logBytes += len(text)
		}
		if all.logBytes > maxLogBytes {
			return nil, errTooManyLogs
		}
		return byTry, err
	})
}

func (r *Resolver) xcoms(ctx context.Context, instanceIDs []int) (map[int][]*api.XCom, error) {
	rows, err := r.state.Store.Read.XCom.Query().Where(xcom.InstanceIDIn(instanceIDs...)).Order(xcom.ByKey()).All(ctx)
	found := map[int][]*api.XCom{}
	for _, row := range rows {
		shown := &api.XCom{Key: row.Key, Value: row.Value, Secret: row.Secret}
		if row.Secret {
			shown.Value = json.RawMessage(`"` + values.Masked + `"`)
		}
		found[row.InstanceID] = append(found[row.InstanceID], shown)
	}
	return found, err
}

// tries lists an instance's stored tries, and its latest if the instance still stands for that.
func (r *Resolver) tries(ctx context.Context, ti *ent.TaskInstance) ([]*ent.Try, error) {
	stored, err := load(ctx, "tries", ti.ID, store.Chunk, func(ctx context.Context, ids []int) (map[int][]*ent.Try, error) {
		rows, err := r.state.Store.Read.Try.Query().Where(try.InstanceIDIn(ids...)).Order(try.ByNumber()).All(ctx)
		return grouped(rows, func(t *ent.Try) int { return t.InstanceID }), err
	})
	if err != nil || ti.StartedAt == nil || len(stored) > 0 && stored[len(stored)-1].Number >= ti.TryNumber {
		return stored, err
	}
	return append(slices.Clip(stored), &ent.Try{Number: ti.TryNumber, State: ti.State, ScheduledAt: ti.ScheduledAt, StartedAt: ti.StartedAt,
		EndedAt: ti.EndedAt, Runner: ti.Runner, ExitCode: ti.Detail.ExitCode, Error: ti.Error, Rendered: ti.Rendered}), nil
}
