package servertest

import (
	"time"
)

// Provenance is the answer to the provenance query.
type Provenance struct {
	Runs []struct {
		ID          string
		LogicalDate time.Time
		Dag         struct{ Name string }
	}
	Updates []struct{ ID string }
	Edges   []struct {
		Kind, FromRunID, ToRunID, DatasetURI string
		Depth                                int
		Stale                                bool
	}
	Truncated bool
}

// ProvenanceOf asks what a run consumed.
func (c Client) ProvenanceOf(run Run) Provenance {
	c.T.Helper()
	var data struct{ Provenance Provenance }
	c.Do(`query($run: ID!) { provenance(run: $run) { runs { id logicalDate dag { name } } updates { id }
		edges { kind fromRunId toRunId datasetUri depth stale } truncated } }`, Vars{"run": run.ID}, &data)
	return data.Provenance
}
