package template

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// contextShapes lists the names of a task's context, each with what Check knows of its value:
// a typeName, a key of objectMembers, or nothing.
var contextShapes = map[string]string{
	"ds": "str", "ds_nodash": "str", "ts": "str", "ts_nodash": "str", "ts_nodash_with_tz": "str",
	"yesterday_ds": "str", "yesterday_ds_nodash": "str", "tomorrow_ds": "str", "tomorrow_ds_nodash": "str",
	"logical_date": "datetime", "execution_date": "datetime", "data_interval_start": "datetime", "data_interval_end": "datetime",
	"run_id": "str", "task_instance_key_str": "str", "test_mode": "",
	"dag_run": "dag_run", "dag": "dag", "task": "task", "ti": "ti", "task_instance": "ti", "var": "var",
	"params": "", "item": "", "conn": "", "inlets": "", "outlets": "",
	"triggering_dataset_events": "", "triggering_asset_events": "",
	"error": "str", "exception": "str", "log_url": "str", "approval_message": "str",
}

// objectMembers lists the attributes of the context's objects, and their methods with ().
var objectMembers = map[string]string{
	"dag_run":  "id dag_id run_id run_type conf logical_date execution_date data_interval_start data_interval_end external_trigger",
	"dag":      "dag_id owner timezone folder params",
	"task":     "task_id dag_id owner retries queue pool inlets outlets params",
	"ti":       "task_id dag_id run_id try_number max_tries map_index queue pool log_url logical_date execution_date task dag_run xcom_pull()",
	"var":      "value json",
	"response": "status_code ok reason text headers json()",
}

// ContextNames lists every name, and every dotted attribute of an object, that Check expects a task's Scope to have.
func ContextNames() []string {
	names := mapKeys(contextShapes)
	for name, shape := range contextShapes {
		for member := range strings.FieldsSeq(objectMembers[shape]) {
			if !strings.HasSuffix(member, "()") {
				names = append(names, name+"."+member)
			}
		}
	}
	slices.Sort(names)
	return names
}

// replacement says what to write for a name of Airflow's that no try here could give a right value for.
func replacement(name string) string {
	switch name {
	case "next_ds", "next_ds_nodash", "next_execution_date":
		return "use data_interval_end, as in {{ data_interval_end | ds }}"
	case "prev_ds", "prev_ds_nodash", "prev_execution_date":
		return "count back from logical_date, as in {{ logical_date.subtract(days=1) | ds }}"
	case "prev_data_interval_start_success", "prev_data_interval_end_success", "prev_start_date_success",
		"prev_end_date_success", "prev_execution_date_success":
		return "have a task return the date, and read it with ti.xcom_pull(task_ids=..., include_prior_dates=true)"
	case "conf":
		return "use dag_run.conf or params"
	}
	return ""
}

func mapKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// didYouMean suggests the nearest of the known names, if one is near.
func didYouMean(name string, known []string) string {
	const longest = 100
	best, within := "", 1+len(name)/4
	for _, candidate := range known {
		if max(len(name), len(candidate)) > longest || candidate == "()" {
			continue
		}
		if distance := typingDistance(strings.ToLower(name), strings.ToLower(candidate)); distance <= within {
			best, within = candidate, distance-1
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// typingDistance counts edits, and takes the same letters in another order for one.
func typingDistance(a, b string) int {
	distance := levenshtein.ComputeDistance(a, b)
	if distance == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b)))) {
		return 1
	}
	return distance
}
