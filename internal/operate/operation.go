package operate

import (
	"fmt"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/runs"
)

// The actions of an operation, which are also the names of its mutation and its audit entries.
const (
	clearTasks = "clear"
	markTasks  = "markTasks"
	markRun    = "markRun"
	cancelRun  = "cancelRun"
	deleteDag  = "deleteDag"
	pruneRun   = "prune"

	refreshDataset = "refreshDataset"
)

// operation is all that a request will change. A large one is stored as JSON, so its fields are a stored format.
type operation struct {
	Action        string        `json:"action"`
	Actor         string        `json:"actor"`
	Reason        string        `json:"reason,omitempty"`
	To            api.TaskState `json:"to,omitempty"` // of a mark
	LatestVersion bool          `json:"latestVersion,omitempty"`
	Parts         []*part       `json:"parts,omitempty"`
	Fills         []*fill       `json:"fills,omitempty"` // of a refresh, after its parts

	Dag      string `json:"dag,omitempty"`   // that is deleted, or whose backfill is cancelled
	DagID    int    `json:"dagId,omitempty"` // only of one that is deleted
	Backfill int    `json:"backfill,omitempty"`

	touched []int // the instances that its caller is told of
}

// part is what an operation does to one run.
type part struct {
	RunID     int         `json:"run"`
	Instances []int       `json:"instances,omitempty"`
	Subject   string      `json:"subject"`            // for the audit entry
	Tasks     []string    `json:"tasks,omitempty"`    // whose results are taken back
	Kept      []int       `json:"kept,omitempty"`     // but for these updates of their dbt models
	Whole     bool        `json:"whole,omitempty"`    // a clear of all its instances
	OnlyWait  []int       `json:"onlyWait,omitempty"` // trigger_dag instances that are to wait for their cleared child again, not to restart it
	Holds     []*ent.Hold `json:"holds,omitempty"`
	Upgrade   bool        `json:"upgrade,omitempty"` // a clear moves this run to its DAG's current version
	Again     int         `json:"again,omitempty"`   // how many of the last instances a mark resets, so that they are judged again
	Settle    []int       `json:"settle,omitempty"`  // one marked instance of each task that is settled at the end
}

// progress is where an operation's next step begins.
type progress struct {
	Part     int `json:"part"`
	Instance int `json:"instance"`
	Fill     int `json:"fill,omitempty"`

	// PlannedAt is set on one that only freezes its runs while it is planned again, and has no steps.
	PlannedAt time.Time `json:"plannedAt,omitzero"`
}

// piece is as much of a part as one step deals with.
type piece struct {
	*part
	run              *runs.Run
	instances, again []runs.Instance
	first, last      bool
}

// runWeight is about how many instances cost as much as the work on their run.
const runWeight = 8

func (op *operation) weight() (weight int) {
	for _, p := range op.Parts {
		weight += runWeight + len(p.Instances)
	}
	return weight + runWeight*len(op.Fills)
}

func (op *operation) runIDs() map[int]bool {
	ids := make(map[int]bool, len(op.Parts))
	for _, p := range op.Parts {
		ids[p.RunID] = true
	}
	return ids
}

// step carries out about size instances' worth of an operation. It returns where the next step begins, or nil after the last.
func (tx *Tx) step(op *operation, at progress, size int) (*progress, error) {
	switch {
	case op.Action == deleteDag:
		return tx.deleteSome(op, size)
	case op.Action == pruneRun:
		return tx.pruneSome(op, size)
	case op.Backfill != 0 && at == progress{}:
		if err := tx.stopBackfill(op); err != nil {
			return nil, err
		}
	}
	pieces, next, err := tx.nextPieces(op, at, size)
	if err != nil {
		return nil, err
	}
	switch {
	case op.Action == clearTasks || op.Action == refreshDataset:
		err = tx.clear(op, pieces)
	case op.Action == markTasks || op.To == api.Success:
		err = tx.mark(op, pieces)
	default:
		for _, p := range pieces {
			if err == nil {
				err = tx.fail(op, p)
			}
		}
	}
	for _, p := range pieces {
		if p.last && err == nil {
			err = tx.Audit(op.Action, p.run.Graph.Name, p.Subject)
		}
	}
	if next.Part == len(op.Parts) && err == nil {
		next.Fill, err = tx.fillSome(op, at.Fill, size)
	}
	if next.Part == len(op.Parts) && next.Fill == len(op.Fills) {
		return nil, err
	}
	return &next, err
}

// nextPieces reads the runs and instances of one step. It leaves out those that have been deleted since the plan was made.
func (tx *Tx) nextPieces(op *operation, at progress, size int) (pieces []*piece, next progress, _ error) {
	var runIDs, ids []int
	var ranges [][2]int
	for size > 0 && at.Part < len(op.Parts) {
		p := op.Parts[at.Part]
		end := min(len(p.Instances), at.Instance+size)
		if len(pieces) > 0 && end < len(p.Instances) { // a run is split only if it fills a step
			break
		}
		pieces = append(pieces, &piece{part: p, first: at.Instance == 0, last: end == len(p.Instances)})
		runIDs, ids, ranges = append(runIDs, p.RunID), append(ids, p.Instances[at.Instance:end]...), append(ranges, [2]int{at.Instance, end})
		size -= runWeight + end - at.Instance
		at.Instance = end
		if end == len(p.Instances) {
			at = progress{Part: at.Part + 1}
		}
	}
	if err := tx.runs.LoadRuns(runIDs); err != nil {
		return nil, at, err
	}
	found, err := tx.runs.InstancesByID(ids)
	if err != nil {
		return nil, at, fmt.Errorf("read the task instances to change: %w", err)
	}
	for i, p := range pieces {
		p.run = tx.runs.LoadedRun(p.RunID)
		for index := ranges[i][0]; index < ranges[i][1] && len(found) > 0; index++ {
			switch {
			case found[0].ID != p.Instances[index]:
				continue
			case found[0].State == api.Removed:
			case index < len(p.Instances)-p.Again:
				p.instances = append(p.instances, found[0])
			default:
				p.again = append(p.again, found[0])
			}
			found = found[1:]
		}
	}
	return slices.DeleteFunc(pieces, func(p *piece) bool { return p.run == nil }), at, nil
}

func idsOf(instances []runs.Instance) []int {
	ids := make([]int, len(instances))
	for i, in := range instances {
		ids[i] = in.ID
	}
	return ids
}
