package lineage

import "strings"

// Kind is what a node is.
type Kind string

// The kinds of node.
const (
	KindDataset Kind = "DATASET"
	KindTask    Kind = "TASK"
	KindDag     Kind = "DAG"
	KindJob     Kind = "JOB"
)

var kindOf = [roles]Kind{datasetRole: KindDataset, jobRole: KindJob, taskRole: KindTask, modelsRole: KindTask, startRole: KindDag, endRole: KindDag}

// EdgeKind is why two nodes are joined.
type EdgeKind string

// The kinds of edge. The first four are also the kinds of Dependency.
const (
	EdgeTrigger EdgeKind = "TRIGGER" // a task to the DAG that it triggers
	EdgeSensor  EdgeKind = "SENSOR"  // a DAG or task to the wait_for that names it
	EdgeDataset EdgeKind = "DATASET" // a dataset to a DAG that has it in on_datasets
	EdgeNeeds   EdgeKind = "NEEDS"   // a DAG, task or dataset to what needs it
	EdgeReads   EdgeKind = "READS"   // an inlet to its task or job
	EdgeWrites  EdgeKind = "WRITES"  // a task or job to its outlet
	EdgeOrder   EdgeKind = "ORDER"   // a task to a downstream task
	EdgeStarts  EdgeKind = "STARTS"  // a DAG to one of its first tasks
	EdgeEnds    EdgeKind = "ENDS"    // a last task to its DAG, where the answer holds no STARTS edges to join them
	EdgeFeeds   EdgeKind = "FEEDS"   // a dataset to a dbt model that selects from it
	EdgeBridge  EdgeKind = "BRIDGE"  // across nodes that Query.Kinds left out
)

var edgeKindOf = [...]EdgeKind{
	triggerLink: EdgeTrigger, sensorLink: EdgeSensor, datasetLink: EdgeDataset, needsLink: EdgeNeeds,
	readsLink: EdgeReads, writesLink: EdgeWrites, orderLink: EdgeOrder, startsLink: EdgeStarts,
	endsLink: EdgeEnds, bridgeLink: EdgeBridge, feedsLink: EdgeFeeds, seenWriteLink: EdgeWrites,
}

// Direction is the way that a walk goes.
type Direction string

// The directions. Both is the two walks together; it never turns round, so it reaches no siblings.
const (
	Upstream   Direction = "UPSTREAM"
	Downstream Direction = "DOWNSTREAM"
	Both       Direction = "BOTH"
)

func (d Direction) sides() []side {
	switch d {
	case Upstream:
		return []side{up}
	case Downstream:
		return []side{down}
	default:
		return []side{up, down}
	}
}

// Ref names a node by Dataset, by Job, by Dag, or by Dag and Task. Task may name a group.
type Ref struct {
	Dataset string
	Dag     string
	Task    string
	Job     string
}

// Visible says which DAGs the caller may see. nil is all of them.
type Visible func(dagName string) bool

func (v Visible) allows(n *node) bool {
	if v == nil {
		return true
	}
	dagName, _ := n.owner()
	return dagName == "" || v(dagName)
}

// The limits of a Query that sets none.
const (
	DefaultMaxNodes = 500_000
	DefaultMaxEdges = 2_000_000
)

// Query describes a walk.
type Query struct {
	From      Ref
	FromTasks []string // if there are any, the walk starts at these tasks of From.Dag instead
	Direction Direction
	Depth     *int    // in edges, those to nodes that Kinds leaves out included; nil is the whole closure
	Kinds     []Kind  // what is returned, not what is walked; empty is all. Without tasks, DAGs stand for them
	Visible   Visible // a hidden DAG is neither returned nor passed through
	MaxNodes  int
	MaxEdges  int
	NoEdges   bool // only the nodes are wanted, which is quicker
}

// Node is one node of an answer.
type Node struct {
	Kind  Kind
	Name  string // a URI, "dag/task", or a DAG's or job's name
	Depth int    // the fewest edges from the start
}

// Dag returns the DAG that a node is, or is a task of; otherwise nothing.
func (n Node) Dag() string { name, _ := n.owner(); return name }

// Task returns the task that a node is, or nothing.
func (n Node) Task() string { _, name := n.owner(); return name }

// owner rests on a DAG's name holding no slash.
func (n Node) owner() (dagName, task string) {
	if n.Kind == KindDag || n.Kind == KindTask {
		dagName, task, _ = strings.Cut(n.Name, "/")
	}
	return dagName, task
}

// Edge joins two nodes, from upstream to downstream. An answer has at most one for each pair.
// A name alone does not tell a node: a DAG and a dataset may share one, as may a task and a job.
type Edge struct {
	From string
	To   string
	Kind EdgeKind

	fromRole, toRole role // a byte each, since an answer may have millions of edges
}

// FromKind returns the kind of the upstream node.
func (e Edge) FromKind() Kind { return kindOf[e.fromRole] }

// ToKind returns the kind of the downstream node.
func (e Edge) ToKind() Kind { return kindOf[e.toRole] }

// Result is the answer to a walk. In each direction, nearer nodes come first.
type Result struct {
	Nodes     []Node
	Edges     []Edge
	Truncated bool // a limit left something out
	Unknown   bool // a node that was asked for does not exist, or may not be seen
}
