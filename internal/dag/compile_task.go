package dag

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/internal/dag/syntax"
)

// DefaultQueue is the queue of a task that names none.
const DefaultQueue = "default"

const (
	defaultRetryDelay   = duration(5 * time.Minute)
	defaultPokeInterval = duration(time.Minute)
	defaultWaitTimeout  = duration(7 * 24 * time.Hour)
	defaultXcomKey      = "return_value"
)

// member is a task, a group, or the DAG as the group that holds all others.
type member struct {
	*item
	fullName string
	prefix   string // that of a group's members
	parent   *member
	depth    int
	from, to int // its tasks in compiler.tasks

	task        *Task // nil for a group
	rule        weightRule
	expansion   *Expansion // its own, not that of a group around it
	children    []*member
	first, last []*Task // nil until asked for
}

func (m *member) holds(task *Task) bool { return task.Index >= m.from && task.Index < m.to }

// inheritance is what the groups around a member hand down to it.
type inheritance struct {
	defaults *settings
	bytes    int
	mapped   *member
}

// flatten names the members of a group, at any depth, and makes their tasks.
func (c *compiler) flatten(group *member, from inheritance) {
	if group.DefaultArgs != nil {
		from.defaults = group.DefaultArgs.over(from.defaults)
		from.bytes += group.src.At("default_args").Size()
	}
	members := make([]member, len(group.Tasks))
	for i := range group.Tasks {
		it, m, handed := &group.Tasks[i], &members[i], from
		if it.Name == "" {
			continue
		}
		*m = member{item: it, fullName: group.prefix + string(it.Name), parent: group, depth: group.depth + 1, from: len(c.tasks)}
		group.children = append(group.children, m)
		c.claimName(m)
		if len(it.Expand) > 0 {
			if from.mapped != nil {
				c.report(it.src.At("expand"), "%s cannot be mapped inside the mapped group %s", syntax.Quote(m.fullName), syntax.Quote(from.mapped.fullName))
			}
			m.expansion, handed.mapped = &Expansion{Templated: it.Expand.templated()}, m
		}
		if it.Tasks != nil {
			if valueOr(it.Prefix, true) {
				m.prefix = m.fullName + "."
			}
			c.groups = append(c.groups, m)
			c.flatten(m, handed)
		} else {
			if !c.spend(&c.spent.inherited, from.bytes, maxInherited, it.src, "bytes of default_args, counted once for each task") {
				handed.defaults = nil
			}
			c.addTask(m, handed)
		}
		m.to = len(c.tasks)
	}
}

func (c *compiler) claimName(m *member) {
	switch other := c.byName[m.fullName]; {
	case other != nil && other.src.Line > 0 && other.src.Line == m.src.Line && other.src.Column == m.src.Column && other.src.File == m.src.File:
		c.report(m.src.At("name"), "several tasks get the name %s from here: put a value of each or with in it", syntax.Quote(m.fullName))
	case other != nil && other.src.Line > 0 && other.src.File == m.src.At("name").File:
		c.report(m.src.At("name"), "the name %s is already used on line %d: rename one", syntax.Quote(m.fullName), other.src.Line)
	case other != nil:
		c.report(m.src.At("name"), "the name %s is used twice: rename one", syntax.Quote(m.fullName))
	case len(m.fullName) > maxFullName:
		c.report(m.src.At("name"), "the name %s is longer than %d bytes with its groups' prefixes", syntax.Quote(m.fullName), maxFullName)
		m.fullName = string(m.Name)
	default:
		c.byName[m.fullName] = m
	}
}

// over returns the settings with those that were not written taken from defaults.
func (s *settings) over(defaults *settings) *settings {
	if defaults == nil {
		return s
	}
	merged := *s
	to, from := reflect.ValueOf(&merged).Elem(), reflect.ValueOf(defaults).Elem()
	for i := range to.NumField() {
		if inherited := from.Field(i); !inherited.IsZero() && to.Field(i).IsZero() {
			to.Field(i).Set(inherited)
		}
	}
	return &merged
}

func (c *compiler) addTask(m *member, from inheritance) {
	s := m.over(from.defaults)
	if m.Approval != nil { // a limit that was meant for programs is far too short for a person
		s.ExecutionTimeout = m.ExecutionTimeout
	}
	length := func(written *duration) time.Duration { return time.Duration(valueOr(written, 0)) }
	task := &Task{
		Name: m.fullName, Action: m.compile(), Index: len(c.tasks), Group: m.parent.fullName,
		DocMD: valueOr(s.DocMD, ""), Owner: valueOr(s.Owner, c.graph.Owner),
		Env: s.Env, Cwd: valueOr(s.Cwd, ""), ExecutorConfig: []byte(s.ExecutorConfig),
		Inlets: distinct(s.Inlets), Outlets: distinct(s.Outlets), Needs: compileNeeds(s.Needs),
		TriggerRule: cmp.Or(s.TriggerRule, AllSuccess), Branch: m.Branch, ShortCircuit: m.ShortCircuit,
		Setup: m.Setup, Teardown: m.Teardown, FailsRun: m.OnFailureFailDagrun,
		Retries: valueOr(s.Retries, 0), RetryDelay: time.Duration(valueOr(s.RetryDelay, defaultRetryDelay)),
		RetryBackoff: valueOr(s.RetryExponentialBackoff, false), MaxRetryDelay: length(s.MaxRetryDelay),
		ExecutionTimeout: length(s.ExecutionTimeout), SLA: length(s.SLA),
		DependsOnPast:     valueOr(s.DependsOnPast, false) || valueOr(s.WaitForDownstream, false),
		WaitForDownstream: valueOr(s.WaitForDownstream, false),
		Queue:             cmp.Or(strings.TrimSpace(valueOr(s.Queue, "")), DefaultQueue),
		Pool:              strings.TrimSpace(valueOr(s.Pool, "")), PoolSlots: valueOr(s.PoolSlots, 1),
		Priority: valueOr(s.PriorityWeight, 1), MaxActiveInstances: valueOr(s.MaxActiveInstances, 0),
		Callbacks: s.callbacks(), Checks: compileChecks(m.Checks),
	}
	if (task.Branch || task.ShortCircuit) && !task.Action.NeedsRunner() && !task.External {
		c.report(m.src, "%s has no result to branch or short-circuit on: give it an action that returns one, such as bash", syntax.Quote(m.fullName))
	}
	task.ChecksOnly = len(task.Checks) > 0 && !task.Action.NeedsRunner()
	task.LacksMatch = (task.hasTemplateFile() || slices.ContainsFunc(task.Checks, Check.hasTemplateFile)) && c.lacksMatch()
	if task.Teardown {
		task.TriggerRule = AllDone
	}
	if from.mapped != nil {
		task.Expand = from.mapped.expansion
	}
	m.task, m.rule = task, s.WeightRule
	c.tasks = append(c.tasks, m)
}

func (s *settings) callbacks() Callbacks {
	return Callbacks{
		OnSuccess: compileCallbacks(s.OnSuccess), OnFailure: compileCallbacks(s.OnFailure),
		OnRetry: compileCallbacks(s.OnRetry), OnSLAMiss: compileCallbacks(s.OnSLAMiss), OnApproval: compileCallbacks(s.OnApproval),
	}
}

func compileCallbacks(docs []callback) []Action {
	var actions []Action
	for _, doc := range docs {
		actions = append(actions, Action{Bash: doc.Bash, Python: doc.Python, HTTP: doc.HTTP, Email: doc.Email, Airflow: doc.Airflow})
	}
	return actions
}

func (a *actionDoc) compile() Action {
	action := Action{
		Bash: a.Bash, Python: a.Python, Container: a.Container, HTTP: a.HTTP, SQL: a.SQL, Email: a.Email, Airflow: a.Airflow,
		Dbt: a.Dbt, LatestOnly: a.LatestOnly, External: a.External, Approval: a.Approval.compile(),
	}
	if s := a.Sensor; s != nil {
		action.Sensor = &Sensor{
			Bash: s.Bash, Python: s.Python, HTTP: s.HTTP, SQL: s.SQL, File: s.File, SFTP: s.SFTP, S3: s.S3, Time: s.Time,
			PokeInterval: time.Duration(valueOr(s.PokeInterval, defaultPokeInterval)),
			Timeout:      time.Duration(valueOr(s.Timeout, defaultWaitTimeout)),
			KeepsSlot:    s.Mode == modePoke, SoftFail: s.SoftFail,
		}
	}
	if t := a.TriggerDag; t != nil {
		action.TriggerDag = &TriggerDag{
			Dag: t.Dag, Conf: t.Conf, LogicalDate: t.LogicalDate, Wait: t.Wait, Reset: valueOr(t.Reset, true),
		}
		action.TriggerDag.AllowedStates, action.TriggerDag.FailedStates = outcomes(t.AllowedStates, t.FailedStates, nil, "failed")
	}
	if w := a.WaitFor; w != nil {
		action.WaitFor = w.compile()
	}
	return action
}

func (w *waitForDoc) compile() *WaitFor {
	targets := slices.Clone(w.Tasks)
	if w.Group != "" {
		targets = append(targets, w.Group)
	}
	wait := &WaitFor{
		Dag: string(w.Dag), Tasks: distinct(targets), ExecutionDelta: time.Duration(w.ExecutionDelta), LogicalDates: w.LogicalDates,
		SkippedStates: stateNames(w.SkippedStates, nil), CheckExistence: w.CheckExistence,
		Timeout: time.Duration(valueOr(w.Timeout, defaultWaitTimeout)),
	}
	failures := []state{"failed"}
	if len(targets) > 0 {
		failures = append(failures, "upstream_failed")
	}
	wait.AllowedStates, wait.FailedStates = outcomes(w.AllowedStates, w.FailedStates, w.SkippedStates, failures...)
	return wait
}

// outcomes fills in the default states, leaving out those that the document has put in another list.
func outcomes(allowed, failed, skipped []state, failures ...state) (allowedNames, failedNames []string) {
	if len(allowed) == 0 {
		allowed = []state{"success"}
	}
	allowedNames = stateNames(allowed, slices.Concat(failed, skipped))
	if failed == nil {
		return allowedNames, stateNames(failures, slices.Concat(allowed, skipped))
	}
	return allowedNames, stateNames(failed, nil)
}

func (c *compiler) finishGroups() {
	c.graph.groups = make(map[string]*Group, len(c.groups))
	for _, m := range c.groups {
		group := &Group{Name: m.fullName, Parent: m.parent.fullName, DocMD: valueOr(m.DocMD, ""), First: inOrder(m.first)}
		for _, inner := range c.tasks[m.from:m.to] {
			group.Tasks = append(group.Tasks, inner.task)
		}
		group.Tasks = inOrder(group.Tasks)
		c.graph.Groups = append(c.graph.Groups, group)
		c.graph.groups[group.Name] = group
	}
}

// inOrder sorts tasks by Index, in place, and drops repeats.
func inOrder(tasks []*Task) []*Task {
	slices.SortFunc(tasks, func(a, b *Task) int { return a.Index - b.Index })
	return slices.Compact(tasks)
}
