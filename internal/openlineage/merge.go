package openlineage

import (
	"cmp"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/timetable"
)

// Each Add in this file is commutative and idempotent, and reports whether it changed anything. None changes the event.

// Job is what the events of a job add up to.
type Job struct {
	Name   Name   `json:"name"`
	Facets Facets `json:"facets,omitempty"`
	Activity
}

// Add takes in an event of the job.
func (j *Job) Add(e *Event) bool {
	renamed := e.Job.Namespace > j.Name.Namespace // two names can have one path
	if renamed {
		j.Name = e.Job
	}
	active := j.add(e.Stamp)
	return j.Facets.add(e.Stamp, e.jobFacets) || renamed || active
}

// Integration names what runs the job, if it has said.
func (j *Job) Integration() string {
	return facetAs[struct{ Integration string }](j.Facets.Get("jobType")).Integration
}

// About returns the job's description, owners and tags.
func (j *Job) About() (texts []string) {
	if text := facetAs[struct{ Description string }](j.Facets.Get("documentation")).Description; text != "" {
		texts = append(texts, text)
	}
	for _, owner := range facetAs[struct{ Owners []struct{ Name string } }](j.Facets.Get("ownership")).Owners {
		texts = append(texts, owner.Name)
	}
	for _, tag := range facetAs[struct{ Tags []struct{ Key, Value string } }](j.Facets.Get("tags")).Tags {
		texts = append(texts, tag.Key+":"+tag.Value)
	}
	return texts
}

// State is where a run stands.
type State string

// The states of a run.
const (
	Unknown   State = "UNKNOWN"
	Active    State = "RUNNING"
	Completed State = "COMPLETE"
	Aborted   State = "ABORTED"
	Failed    State = "FAILED"
)

// Run is what the events of a run add up to.
type Run struct {
	Job       latest `json:"job"`
	Namespace latest `json:"namespace"`
	First     Stamp  `json:"first"`
	Started   Stamp  `json:"started,omitempty"`   // its earliest START or RUNNING
	Completed Stamp  `json:"completed,omitempty"` // its earliest COMPLETE
	Ended     Stamp  `json:"ended,omitempty"`     // its latest COMPLETE, ABORT or FAIL

	Facets  Facets `json:"facets,omitempty"`
	Inputs  Uses   `json:"inputs,omitempty"`
	Outputs Uses   `json:"outputs,omitempty"`

	// Updated is the dataset updates that have been recorded for it.
	Updated Updated `json:"updated,omitzero"`
}

// Updated is a set of dataset updates that have one interval.
type Updated struct {
	URIs     []string           `json:"uris"` // sorted
	Interval timetable.Interval `json:"interval"`
}

// Lacks reports whether the set has no update of a dataset.
func (u Updated) Lacks(uri string) bool {
	_, found := slices.BinarySearch(u.URIs, uri)
	return !found
}

// Uses holds a run's inputs or outputs, by URI.
type Uses map[string]*Use

// Use is what a run did with a dataset.
type Use struct {
	Facets    Facets   `json:"facets,omitempty"`
	Lifecycle latest   `json:"lifecycle,omitzero"`
	Aliases   []string `json:"aliases,omitempty"`
}

// Dropped reports whether the run did away with the dataset.
func (u *Use) Dropped() bool { return strings.EqualFold(u.Lifecycle.Value, "DROP") }

// Add takes in an event of the run.
func (r *Run) Add(e *Event) bool {
	changes := []bool{r.Job.set(e.Stamp, e.Job.Path()), r.Namespace.set(e.Stamp, e.Job.Namespace), r.First.lower(e.Stamp),
		r.Facets.add(e.Stamp, e.runFacets), r.Inputs.add(e.Stamp, e.Inputs), r.Outputs.add(e.Stamp, e.Outputs)}
	switch e.Stamp.Type() {
	case Start, Running:
		changes = append(changes, r.Started.lower(e.Stamp))
	case Complete:
		changes = append(changes, r.Completed.lower(e.Stamp), r.Ended.raise(e.Stamp))
	case Abort, Fail:
		changes = append(changes, r.Ended.raise(e.Stamp))
	}
	return slices.Contains(changes, true)
}

func (u *Uses) add(at Stamp, datasets []Dataset) (changed bool) {
	for _, d := range datasets {
		if *u == nil {
			*u = Uses{}
		}
		use := (*u)[d.URI]
		if use == nil {
			use, changed = &Use{}, true
			(*u)[d.URI] = use
		}
		changed = use.Facets.add(at, d.useFacets) || changed
		changed = d.lifecycle != "" && use.Lifecycle.set(at, d.lifecycle) || changed
		if known := len(use.Aliases); len(d.Aliases) > 0 {
			use.Aliases = slices.Compact(slices.Sorted(slices.Values(slices.Concat(use.Aliases, d.Aliases))))
			changed = changed || len(use.Aliases) > known
		}
	}
	return changed
}

// State says where the run stands.
func (r *Run) State() State {
	switch {
	case r.Ended == 0 && r.Started == 0:
		return Unknown
	case r.Ended == 0:
		return Active
	case r.Ended.Type() == Complete:
		return Completed
	case r.Ended.Type() == Abort:
		return Aborted
	}
	return Failed
}

// Nominal returns the span of data that the run stands for, or nil if it has not said.
func (r *Run) Nominal() *timetable.Interval {
	facet := facetAs[struct{ NominalStartTime, NominalEndTime string }](r.Facets.Get("nominalTime"))
	return readInterval(facet.NominalStartTime, facet.NominalEndTime)
}

func readInterval(from, to string) *timetable.Interval {
	start, began := parseTime(from)
	end, ended := parseTime(cmp.Or(to, from))
	if !began || !ended || end.Before(start) {
		return nil
	}
	return &timetable.Interval{Start: start, End: end}
}

// Problem says why the run failed, if it has said.
func (r *Run) Problem() string {
	return facetAs[struct{ Message string }](r.Facets.Get("errorMessage")).Message
}

// Relative is a run that another descends from.
type Relative struct {
	Run struct {
		ID string `json:"runId"`
	} `json:"run"`
	Job Name `json:"job"`
}

// Ancestry returns the run that started this one, and the one that started it all. One that is not known has no ID.
func (r *Run) Ancestry() (parent, root Relative) {
	text := r.Facets.Get("parent")
	if text == nil {
		text = r.Facets.Get("parentRun") // as early clients named it
	}
	facet := facetAs[struct {
		Relative
		Root Relative
	}](text)
	parent, root = facet.Relative, facet.Root
	parent.Run.ID, root.Run.ID = RunID(parent.Run.ID), RunID(root.Run.ID)
	return parent, root
}

// Profile is what events say of a dataset under one of its URIs.
type Profile struct {
	Facets Facets `json:"facets,omitempty"`

	// Columns has the digest of the column lineage that each job last reported.
	Columns map[string]latest `json:"columns,omitempty"`
}

// Described reports whether the event has anything for the dataset's profile.
func (d *Dataset) Described() bool { return len(d.facets) > 0 }

// Add takes in what an event says of the dataset. If relink is set, the dataset's Links replace those that the job had.
func (p *Profile) Add(at Stamp, job string, d *Dataset) (changed, relink bool) {
	changed = p.Facets.add(at, d.facets)
	if d.columns == nil {
		return changed, false
	}
	claim := p.Columns[job]
	relink = claim.Value != d.columns.digest
	if !claim.set(at, d.columns.digest) {
		return changed, false
	}
	if p.Columns == nil {
		p.Columns = map[string]latest{}
	}
	p.Columns[job] = claim
	return true, relink
}
