package dag

import (
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/freshet-dev/freshet/internal/dag/reuse"
	"github.com/freshet-dev/freshet/internal/dag/shape"
	"github.com/freshet-dev/freshet/internal/dag/syntax"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// decoder fills the model from nodes and gathers every problem that it meets. One decoder reads one source.
type decoder struct {
	input  bool // keys are in camelCase
	stored bool // the document has passed its checks before

	folder *reuse.Folder // nil where nothing is expanded

	findings  []syntax.Finding // in the current DAG
	reported  int              // in the whole source
	templates templateChecker
	spent     struct{ tasks, edges, inherited, scopeSteps int }
}

func (d *decoder) report(n *syntax.Node, format string, args ...any) {
	d.reported++
	if d.reported <= syntax.MaxProblems {
		d.findings = append(d.findings, syntax.Finding{Place: n, Message: fmt.Sprintf(format, args...)})
	}
}

// suggest is syntax.DidYouMean for the first problems only, since each search reads every candidate.
func (d *decoder) suggest(word string, candidates iter.Seq[string]) string {
	if d.reported >= 25 {
		return ""
	}
	return syntax.DidYouMean(word, candidates)
}

// selfDecoder is a type of the model with a form of its own.
type selfDecoder interface {
	decode(d *decoder, n *syntax.Node)
}

// checker is a struct of the model with rules between its keys. It may also fill in defaults.
type checker interface {
	check(d *decoder, n *syntax.Node)
}

func (d *decoder) value(n *syntax.Node, v reflect.Value, f *shape.Field) {
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch target := v.Addr().Interface().(type) {
	case selfDecoder:
		target.decode(d, n)
	case *string:
		*target = d.text(n)
		d.checkTemplates(n, f.Template)
	case *bool:
		*target = d.boolean(n)
	case *int:
		*target = d.integer(n, f.Min)
	case *duration:
		*target = d.duration(n, f.Min)
	case *json.RawMessage:
		*target = n.AppendJSON(nil)
		d.checkTemplates(n, f.Template)
	case *map[string]string:
		*target = d.textMap(n)
		d.checkTemplates(n, f.Template)
	default:
		switch v.Kind() {
		case reflect.Struct:
			d.object(n, v)
		case reflect.Slice:
			d.list(n, v, f)
		default:
			v.SetString(enums[v.Type()].read(d, n))
		}
	}
}

func (d *decoder) list(n *syntax.Node, v reflect.Value, f *shape.Field) {
	count := 1
	if n.Kind == syntax.List {
		count = len(n.Children)
	}
	if _, ok := v.Interface().([]item); ok && !d.spend(&d.spent.tasks, count, maxTasks, n, "tasks and groups") {
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), count, count))
	for i, element := range n.Items {
		d.value(element, v.Index(i), f)
	}
}

// spend counts work against one of the source's limits and reports whether it may be done.
func (d *decoder) spend(spent *int, amount, limit int, n *syntax.Node, what string) bool {
	if *spent <= limit && *spent+amount > limit {
		d.report(n, "the source has more than %d %s: split it", limit, what)
	}
	*spent += amount
	return *spent <= limit
}

func (d *decoder) object(n *syntax.Node, v reflect.Value) {
	s, target := shape.Of(v.Type()), v.Addr().Interface()
	if placed, ok := target.(interface{ setOrigin(*syntax.Node) }); ok {
		placed.setOrigin(n)
	}
	before := d.reported
	switch {
	case n.Kind == syntax.Map:
		d.keys(n, v, s, isTop(v.Type()))
	case s.Short != nil && n.IsScalar():
		d.value(n, v.FieldByIndex(s.Short.Index), s.Short)
	default:
		d.report(n, "expected a mapping with keys such as %s, but found %s", s.Fields[0].Key, n.Describe())
		return
	}
	for _, f := range s.Required {
		// A key that was written but refused has its problem already.
		if v.FieldByIndex(f.Index).Len() == 0 && (d.reported == before || n.At(f.Key) == n) {
			d.report(n, "%s is required", f.Key)
		}
	}
	if rules, ok := target.(checker); ok {
		rules.check(d, n)
	}
}

func (d *decoder) keys(n *syntax.Node, v reflect.Value, s *shape.Shape, top bool) {
	before, action := d.reported, ""
	for key, value := range n.Pairs {
		f := d.field(s, key.Text)
		switch {
		case f == nil && top && strings.HasPrefix(key.Text, "x-"): // a place to define anchors
		case f == nil && top && key.Text == "$schema": // how a JSON file tells an editor its schema
		case f == nil:
			d.unknownKey(key, s)
		case value.Kind == syntax.Null && value.Text == "" && f.Is == "action" && !d.input:
			d.report(key, "%s has no value", f.Key)
		case value.Kind != syntax.Null:
			target := v.FieldByIndex(f.Index)
			d.value(value, target, f)
			if f.Is == "action" && !target.IsZero() {
				if action != "" {
					d.report(key, "%s and %s are both set: keep one action", action, f.Key)
				}
				action = f.Key
			}
		}
	}
	if _, optional := v.Addr().Interface().(*item); s.Actions != nil && action == "" && !optional && d.reported == before {
		d.report(n, "one of %s is required", strings.Join(s.Actions, ", "))
	}
}

func (d *decoder) field(s *shape.Shape, key string) *shape.Field {
	if d.input {
		return s.ByCamel[key]
	}
	return s.ByKey[key]
}

// otherNames maps the keys that people bring from Airflow and other tools to ours.
var otherNames = map[string]string{
	"dag_id": "name", "task_id": "name", "group_id": "name", "id": "name", "prefix_group_id": "prefix",
	"schedule_interval": "schedule", "cron": "schedule", "dagrun_timeout": "run_timeout", "concurrency": "max_active_tasks",
	"is_paused_upon_creation": "paused", "bash_command": "bash", "command": "bash", "python_callable": "python",
	"depends_on": "upstream", "depends": "upstream", "timeout": "execution_timeout", "steps": "tasks",
	"max_active_tis_per_dag": "max_active_instances", "conn_id": "connection", "op_args": "args", "op_kwargs": "kwargs",
	"on_success_callback": "on_success", "on_failure_callback": "on_failure", "on_retry_callback": "on_retry",
	"sla_miss_callback": "on_sla_miss", "external_dag_id": "dag", "trigger_dag_id": "dag", "wait_for_completion": "wait",
}

func (d *decoder) unknownKey(key *syntax.Node, s *shape.Shape) {
	hint := d.suggest(key.Text, maps.Keys(s.ByKey))
	switch ours := otherNames[key.Text]; {
	case s.ByKey[ours] != nil:
		hint = fmt.Sprintf(" (did you mean %q?)", ours)
	case s.ByKey["default_args"] != nil && shape.Of(reflect.TypeFor[settings]()).ByKey[key.Text] != nil:
		hint = " (it belongs on a task, or under default_args)"
	}
	d.report(key, "unknown key %s%s", syntax.Quote(key.Text), hint)
}

func (d *decoder) text(n *syntax.Node) string {
	switch {
	case !n.IsScalar():
		d.report(n, "expected text, but found %s: put text that starts with [ or { or holds \": \" in quotes", n.Describe())
	case strings.ContainsRune(n.Text, 0):
		d.report(n, "text cannot hold a NUL character")
	}
	return n.Text
}

func (d *decoder) textMap(n *syntax.Node) map[string]string {
	if n.Kind != syntax.Map {
		d.report(n, "expected a mapping of names to text, but found %s", n.Describe())
	}
	texts := make(map[string]string, len(n.Children)/2)
	for key, value := range n.Pairs {
		texts[d.text(key)] = d.text(value)
	}
	return texts
}

func (d *decoder) boolean(n *syntax.Node) bool {
	switch strings.ToLower(n.Text) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		d.report(n, "expected true or false, but found %s", n.Describe())
	}
	return false
}

func (d *decoder) integer(n *syntax.Node, least int64) int {
	least = max(least, math.MinInt32)
	number, err := strconv.ParseFloat(strings.TrimSpace(n.Text), 64)
	if err != nil || number != math.Trunc(number) || number < float64(least) || number > math.MaxInt32 {
		d.report(n, "expected a whole number from %d to %d, but found %s", least, math.MaxInt32, n.Describe())
		return 0
	}
	return int(number)
}

func (d *decoder) duration(n *syntax.Node, least int64) duration {
	if !n.IsScalar() {
		d.report(n, "expected a duration such as 90s, 5m or 7d, but found %s", n.Describe())
		return 0
	}
	length, err := timetable.ParseDuration(n.Text)
	switch {
	case err != nil:
		d.report(n, "%v", err)
	case int64(length) < least && least > 0:
		d.report(n, "expected a duration above zero, but found %s", n.Describe())
	case int64(length) < least:
		d.report(n, "this duration cannot be negative, but found %s", n.Describe())
	}
	return duration(length)
}
