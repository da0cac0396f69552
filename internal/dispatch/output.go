package dispatch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/logchunk"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/values"
)

var (
	// A runner that has adopted a try sends its log again, cut in other places. The reader skips what overlaps.
	chunkInserter = store.NewInserter[ent.LogChunk](logchunk.Table, `ON CONFLICT (instance_id, try_number, "position") DO UPDATE SET data = excluded.data
		WHERE length(excluded.data) > length(log_chunks.data)`,
		logchunk.FieldInstanceID, logchunk.FieldTryNumber, logchunk.FieldPosition, logchunk.FieldData, logchunk.FieldAt)
	cutLog = store.NewStatement(`DELETE FROM log_chunks WHERE instance_id = ? AND try_number = ? AND "position" >= ? AND "position" + length(data) <= ?`)
)

// storeLog adds to a try's log, and drops the middle of one that has grown too long.
func (tx *Tx) storeLog(in runs.Instance, try int, chunks []api.LogChunk) error {
	var rows []*ent.LogChunk
	end := 0
	for _, chunk := range chunks {
		if len(chunk.Data) > 0 {
			rows = append(rows, &ent.LogChunk{InstanceID: in.ID, TryNumber: try, Position: chunk.Offset, Data: chunk.Data, At: new(tx.Now)})
			end = max(end, chunk.Offset+len(chunk.Data))
		}
	}
	err := chunkInserter.Insert(tx.Conn, rows...)
	if err == nil && end > api.LogHeadBytes+api.LogTailBytes {
		err = tx.Conn.Exec(cutLog, int64(in.ID), int64(try), int64(api.LogHeadBytes), int64(end-api.LogTailBytes))
	}
	if err != nil {
		return fmt.Errorf("store the log of %s: %w", in.TaskName, err)
	}
	return nil
}

// pokeDigest stands for the log of a poke that found nothing, if one report has all of it. A sensor may poke for years, and
// only what differs from the poke before is worth keeping. The next poke's log begins where the stored one ends.
func pokeDigest(in runs.Instance, r *api.Report) string {
	if r.Result == nil || r.Result.Outcome != api.Rescheduled || r.TryNumber != in.TryNumber || len(r.Log) != 1 || r.Log[0].Offset != in.Detail.LogOffset {
		return ""
	}
	sum := sha256.Sum256(r.Log[0].Data)
	return hex.EncodeToString(sum[:12])
}

func (tx *Tx) logEnd(in runs.Instance) (int, error) {
	last, err := tx.DB.LogChunk.Query().Where(logchunk.InstanceID(in.ID), logchunk.TryNumber(in.TryNumber)).Order(ent.Desc(logchunk.FieldPosition)).First(tx.Ctx)
	if err != nil {
		return 0, ent.MaskNotFound(err)
	}
	return last.Position + len(last.Data), nil
}

const maxXComKey = 500

func checkXComs(xcoms []api.XCom) error {
	for _, x := range xcoms {
		switch {
		case x.Key == "" || len(x.Key) > maxXComKey || commit.Storable(x.Key) != x.Key:
			return api.Errorf(api.BadInput, "the key of an XCom must be text of 1 to %d bytes", maxXComKey)
		case len(x.Value) > api.MaxXComBytes:
			return api.Errorf(api.LimitExceeded, "XCom %s is larger than the limit of %d KiB: write it to a file, and pass its name", x.Key, api.MaxXComBytes>>10)
		case x.Value != nil && !json.Valid(x.Value):
			return api.Errorf(api.BadInput, "XCom %s is not JSON", x.Key)
		}
	}
	return nil
}

// mayActFor refuses a caller that is neither a runner nor the try itself, and a try that is not running.
func mayActFor(ctx context.Context, ti *ent.TaskInstance, dagName string, try api.TryRef) error {
	if authz.Caller(ctx).Try != try {
		if err := authz.Require(ctx, authz.Run, dagName); err != nil {
			return err
		}
	}
	if ti.TryNumber != try.TryNumber || !runs.Held(ti) {
		return api.Errorf(api.Conflict, "try %d of %s is not running", try.TryNumber, ti.TaskName)
	}
	return nil
}

// IsLive reports whether a runner has a try, started or not.
func (s *Service) IsLive(ctx context.Context, try api.TryRef) (bool, error) {
	ti, err := s.Store.Read.TaskInstance.Query().Where(taskinstance.ID(try.InstanceID), taskinstance.TryNumber(try.TryNumber)).
		Select(taskinstance.FieldState, taskinstance.FieldRunner).Only(ctx)
	return err == nil && runs.Held(ti), ent.MaskNotFound(err)
}

// SetXCom stores a value for a try that is running.
func (s *Service) SetXCom(ctx context.Context, try api.TryRef, x api.XCom) error {
	if err := checkXComs([]api.XCom{x}); err != nil {
		return err
	}
	return s.Write(ctx, func(tx *Tx) error {
		in, err := tx.runs.Instance(try.InstanceID)
		if err != nil {
			return err
		}
		if err := mayActFor(ctx, in.TaskInstance, in.Run.Graph.Name, try); err != nil {
			return err
		}
		if authz.Caller(ctx).Try != try {
			if err := tx.mayBeRunner(authz.Caller(ctx), in.Runner); err != nil {
				return err
			}
		}
		return tx.runs.StoreXComs(in, x)
	})
}

// SourceFor returns the reader of XComs, variables and connections for a try that is running.
func (s *Service) SourceFor(ctx context.Context, try api.TryRef) (*values.Source, error) {
	ti, err := s.Store.Read.TaskInstance.Query().Where(taskinstance.ID(try.InstanceID)).WithRun().Only(ctx)
	if ent.IsNotFound(err) || err == nil && ti.Edges.Run == nil {
		return nil, api.Errorf(api.NotFound, "there is no task instance with ID %d", try.InstanceID)
	} else if err != nil {
		return nil, err
	}
	graph, err := s.graphs.Get(ctx, ti.Edges.Run.VersionID)
	if err != nil {
		return nil, err
	}
	if err := mayActFor(ctx, ti, graph.Name, try); err != nil {
		return nil, err
	}
	return &values.Source{Ctx: ctx, DB: s.Store.Read, Graphs: s.graphs, Keys: s.keys, Run: ti.Edges.Run, Graph: graph,
		Task: facts.TaskOf(graph, ti), MapIndex: ti.MapIndex}, nil
}
