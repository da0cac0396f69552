package operate

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/registry"
)

// RunOptions is what a caller may choose about a run, in place of what its date gives. Nil leaves a part to the date.
type RunOptions struct {
	Name       *string
	Start, End *time.Time
}

// runName is Airflow's default rule. Its tasks paste run_id into scripts, so a name must not be able to hold code.
var runName = regexp.MustCompile(`^[A-Za-z0-9_.~:+-]{1,250}$`)

// freeName returns the name that a caller asks for, unless the DAG has used it. It is empty for none.
func (tx *Tx) freeName(d registry.Dag, asked *string) (string, error) {
	if asked == nil {
		return "", nil
	}
	name := *asked
	if !runName.MatchString(name) || strings.Trim(name, ".") == "" {
		return "", api.Errorf(api.BadInput, "a run's name must be 1 to 250 letters, digits and _ . ~ : + -")
	}
	switch prefix, _, cut := strings.Cut(name, "__"); prefix {
	case "scheduled", "backfill", "dataset", "triggered", "dataset_triggered", "asset_triggered":
		if cut {
			return "", api.Errorf(api.BadInput, "names that start with %s__ are kept for runs of that kind: choose another", prefix)
		}
	}
	taken, err := tx.DB.DagRun.Query().Where(dagrun.DagID(d.ID), dagrun.Name(name)).Exist(tx.Ctx)
	if taken {
		return "", api.Errorf(api.Conflict, "%s already has a run named %s: clear it to run it again", d.Name, name)
	}
	return name, err
}

// interval returns the interval that was asked for, or else the usual one.
func (o RunOptions) interval(usual plan.Interval) (plan.Interval, error) {
	switch {
	case o.Start == nil && o.End == nil:
		return usual, nil
	case o.Start == nil || o.End == nil:
		return usual, api.Errorf(api.BadInput, "give both ends of the data interval, or neither")
	case o.End.Before(*o.Start):
		return usual, api.Errorf(api.BadInput, "the data interval ends before it starts")
	}
	return plan.Interval{Start: *o.Start, End: *o.End}, cmp.Or(api.CheckDate(*o.Start), api.CheckDate(*o.End))
}
