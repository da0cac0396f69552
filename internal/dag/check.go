package dag

import (
	"cmp"
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/dag/dates"
	"github.com/freshet-dev/freshet/internal/dag/shape"
	"github.com/freshet-dev/freshet/internal/dag/syntax"
)

// The rules between the keys of one mapping. Those that need the whole DAG are in the compiler.

var groupKeys = []string{"name", "renamed_from", "upstream", "edge_labels", "expand", "doc_md"}

func (it *item) check(d *decoder, n *syntax.Node) {
	group := it.Tasks != nil
	if group && len(it.Tasks) == 0 {
		d.report(n.At("tasks"), "the group %s has no tasks", syntax.Quote(string(it.Name)))
	}
	if group || it.Prefix != nil || it.DefaultArgs != nil || it.Dependencies != nil || it.Chain != nil {
		it.checkKeys(d, n, group)
	}
	switch {
	case it.Setup && it.Teardown:
		d.report(n.At("teardown"), "a task cannot be both a setup and a teardown")
	case it.Branch && it.ShortCircuit:
		d.report(n.At("short_circuit"), "a task cannot both branch and short-circuit")
	case it.Teardown && cmp.Or(it.TriggerRule, AllDone) != AllDone:
		d.report(n.At("trigger_rule"), "a teardown runs once its upstream tasks have ended: remove trigger_rule")
	case it.OnFailureFailDagrun && !it.Teardown:
		d.report(n.At("on_failure_fail_dagrun"), "on_failure_fail_dagrun is for a task with teardown: true")
	}
	if it.MultipleOutputs && it.Python == nil {
		d.report(n.At("multiple_outputs"), "multiple_outputs is for a python action")
	} else if it.MultipleOutputs {
		it.Python.MultipleOutputs, it.MultipleOutputs = true, false
	}
	it.checkChecks(d, n)
	it.settings.check(d, n)
}

// checkKeys refuses a task's keys on a group, and a group's on a task.
func (it *item) checkKeys(d *decoder, n *syntax.Node, group bool) {
	s, v := shape.Of(reflect.TypeFor[item]()), reflect.ValueOf(it).Elem()
	for key := range n.Pairs {
		f := d.field(s, key.Text)
		if f == nil || v.FieldByIndex(f.Index).IsZero() || slices.Contains(groupKeys, f.Key) {
			continue
		}
		switch ofGroup := shape.Of(reflect.TypeFor[groupDoc]()).ByKey[f.Key] != nil; {
		case ofGroup && !group && f.Key == "dependencies":
			d.report(key, `dependencies is for a DAG or a group (did you mean "upstream"?)`)
		case ofGroup && !group:
			d.report(key, "%s is for a group, which is an item with tasks of its own", f.Key)
		case !ofGroup && group:
			d.report(key, "%s is for a task, but %s is a group: move it to a member or under default_args", f.Key, syntax.Quote(string(it.Name)))
		}
	}
}

func (s *settings) check(d *decoder, n *syntax.Node) {
	d.checkEnv(s.Env, n)
	if s.Pool != nil || s.Queue != nil {
		d.refuseTemplates(n, "pool", "queue")
	}
	if s.ExecutorConfig != nil {
		// Only the image: an annotation may hold a template for another tool.
		d.refuseTemplates(n.At("executor_config"), "image")
	}
}

func (c *Container) check(d *decoder, n *syntax.Node) { d.checkEnv(c.Env, n) }

func (d *decoder) checkEnv(env map[string]string, owner *syntax.Node) {
	if len(env) == 0 {
		return
	}
	d.refuseTemplates(owner, "env")
	for key := range owner.At("env").Pairs {
		if key.Text == "" || strings.Contains(key.Text, "=") {
			d.report(key, "%s cannot be the name of an environment variable", syntax.Quote(key.Text))
		}
	}
}

func (a *axisDoc) check(d *decoder, n *syntax.Node) {
	if (a.Values == nil) == (a.Xcom == "") || a.Key != "" && a.Xcom == "" {
		d.report(n, "expected either values, or xcom with an optional key")
	}
	if values := n.Get("values"); values != nil && isTemplate(values.Text) {
		d.report(values, "a template cannot give the whole list: write a list, or have a task return one and name it under xcom")
	}
	if isTemplate(a.Key) && !d.stored {
		d.report(n, "the key of an XCom is not rendered, so it cannot hold a template: write the key itself")
	}
}

func (need *needDoc) check(d *decoder, n *syntax.Node) {
	d.refuseTemplates(n, "task")
	switch {
	case (need.Dag == "") == (need.Dataset == ""):
		d.report(n, "a need names either a dag or a dataset")
	case need.Dataset != "" && (need.Task != "" || len(need.AllowedStates) > 0):
		d.report(n, "task and allowed_states go with dag, not with dataset")
	}
}

func (f *freshnessDoc) check(d *decoder, n *syntax.Node) {
	if f.By == "" && n.At("max_age") == n {
		d.report(n, "by or max_age is required")
	}
}

func (p *Python) check(d *decoder, n *syntax.Node) {
	if i := strings.LastIndex(p.Callable, ":"); p.Callable != "" && !isTemplate(p.Callable) && (i < 1 || i == len(p.Callable)-1) {
		d.report(n.At("callable"), "expected pkg.mod:function or file.py:function, but found %s", syntax.Quote(p.Callable))
	}
	if args := n.At("args"); p.Args != nil && args.Kind != syntax.List {
		p.Args = slices.Concat([]byte("["), p.Args, []byte("]"))
	}
	d.checkMapping(p.Kwargs, n.At("kwargs"))
	if len(p.Preload) > maxPreload {
		d.report(n.At("preload"), "preload names %d modules, and the limit is %d", len(p.Preload), maxPreload)
	}
	for _, module := range p.Preload {
		if len(module) > maxNameLength || !moduleName.MatchString(module) {
			d.report(n.At("preload"), "expected a module's name as import takes it, such as pandas or scipy.stats, but found %s", syntax.Quote(module))
		}
	}
}

var moduleName = regexp.MustCompile(`^[\pL_][\pL\pN_]*(\.[\pL\pN_]+)*$`)

// checkMapping accepts a mapping, or a template that may give one.
func (d *decoder) checkMapping(value json.RawMessage, n *syntax.Node) {
	if value != nil && n.Kind != syntax.Map && !isTemplate(n.Text) {
		d.report(n, "expected a mapping, but found %s", n.Describe())
	}
}

func (h *HTTP) check(d *decoder, n *syntax.Node) {
	d.refuseTemplates(n, "headers")
	if h.Connection == "" && h.URL != "" && !isTemplate(h.URL) {
		if scheme, _, _ := strings.Cut(strings.ToLower(h.URL), "://"); scheme != "http" && scheme != "https" {
			d.report(n.At("url"), "the URL %s must start with http:// or https://, unless a connection gives the host", syntax.Quote(h.URL))
		}
	}
	if isTemplate(h.Method) {
		return
	}
	h.Method = strings.ToUpper(h.Method)
	if strings.Trim(h.Method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "" {
		d.report(n.At("method"), "%s is not an HTTP method", syntax.Quote(h.Method))
	}
	switch {
	case h.Method == "" && h.Body != nil:
		h.Method = "POST"
	case h.Method == "":
		h.Method = "GET"
	}
}

func (s *SQL) check(d *decoder, n *syntax.Node) {
	if (s.Query == "") == (s.File == "") {
		d.report(n, "sql takes either a query or a file")
	}
}

func (t *triggerDagDoc) check(d *decoder, n *syntax.Node) {
	if !isTemplate(t.Dag) {
		d.checkName(n.At("dag"), t.Dag)
	}
	d.checkMapping(t.Conf, n.At("conf"))
	d.checkDate(t.LogicalDate, n.At("logical_date"))
	before := d.reported
	d.checkStates(n, true, t.AllowedStates, t.FailedStates)
	if !t.Wait && len(t.AllowedStates)+len(t.FailedStates) > 0 && !d.stored && d.reported == before {
		d.report(n, "allowed_states and failed_states count only when the task waits for the run: add wait: true, or remove them")
	}
}

func (w *waitForDoc) check(d *decoder, n *syntax.Node) {
	d.refuseTemplates(n, "tasks", "group")
	if w.ExecutionDelta != 0 && len(w.LogicalDates) > 0 {
		d.report(n.At("logical_dates"), "execution_delta and logical_dates are both set: keep one")
	}
	written := n.At("logical_dates")
	for i, date := range w.LogicalDates {
		d.checkDate(date, written.Item(i))
	}
	d.checkStates(n, len(w.Tasks) == 0 && w.Group == "", w.AllowedStates, w.FailedStates, w.SkippedStates)
}

func (d *decoder) checkDate(text string, n *syntax.Node) {
	if text == "" || isTemplate(text) {
		return
	}
	if _, err := dates.Parse(text, nil); err != nil {
		d.report(n, "%v", err)
	}
}

var runStates = []state{"waiting", "queued", "running", "success", "failed"}

func (d *decoder) checkStates(n *syntax.Node, ofRun bool, lists ...[]state) {
	listOf := map[state]int{}
	for i, list := range lists {
		for _, s := range list {
			if other, seen := listOf[s]; seen && other != i && s != "" {
				d.report(n, "the state %s is in two lists: keep it in one", s)
			}
			listOf[s] = i
		}
	}
	if allowed := lists[0]; ofRun && len(allowed) > 0 && !slices.ContainsFunc(allowed, func(s state) bool { return s == "" || slices.Contains(runStates, s) }) {
		d.report(n.At("allowed_states"), "a run is never %s: only tasks are", allowed[0])
	}
}
