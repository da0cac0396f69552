package api_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestFiltersOnOneDagAndOneRun(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: mine, tasks: [{name: a}]}, {name: theirs, tasks: [{name: b}]}]`)
		s.Trigger("mine")
		s.Trigger("theirs")
		s.Succeeded("mine", 1)
		run := s.Succeeded("theirs", 1)[0]
		query := fmt.Sprintf(`{ runs(where: {dag: "theirs"}) { edges { node { dag { name } } } } none: runs(where: {dag: "absent"}) { totalCount }
			taskInstances(where: {run: %q}) { edges { node { taskName } } } }`, run.ID)
		s.ExpectData(query, `{'runs':{'edges':[{'node':{'dag':{'name':'theirs'}}}]},'none':{'totalCount':0},'taskInstances':{'edges':[{'node':{'taskName':'b'}}]}}`)
		s.AsRole("VIEWER", "mine").ExpectData(query, `{'runs':{'edges':[]},'none':{'totalCount':0},'taskInstances':{'edges':[]}}`)
	})
}

func TestOnlyTheFoldFiltersIgnoreCaseAndInAnyScript(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[%s]`, strings.ReplaceAll("{name: Sales_EU, T}, {name: sales_eu, T}, {name: salesXeu, T}, {name: Żółw, T}, {name: ПРОДАЖИ, T}", "T}", "tasks: [{name: t}]}"))
		for filter, want := range map[string]string{
			`nameHasPrefix: "sales_"`: "[sales_eu]", `nameHasSuffix: "EU"`: "[Sales_EU]", `nameContains: "s_e"`: "[sales_eu]", `nameContains: "ż"`: "[]",
			`nameContainsFold: "S_e"`: "[Sales_EU sales_eu]", `nameContainsFold: "Żółw"`: "[Żółw]", `nameContainsFold: "ÓŁ"`: "[Żółw]",
			`nameEqualFold: "продажи"`: "[ПРОДАЖИ]", `nameContainsFold: "%"`: "[]",
		} {
			var data struct{ DagNames []string }
			s.Do(`{ dagNames(where: {`+filter+`}) }`, nil, &data)
			servertest.ExpectText(t, filter, data.DagNames, want)
		}
	})
}

// On SQLite a filter on a link is answered in one way if few rows are at its other end, and in another if many are.
func TestAFilterOnALinkFindsTheSameAmongFewOrMany(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[%s]`, servertest.Repeated(300, "{name: d%d, paused: true, tasks: [{name: a}, {name: b}]}"))
		for _, name := range []string{"d7", "d70", "d8", "d7"} {
			s.Trigger(name)
		}
		for filter, runs := range map[string]int{
			`{name: "d7"}`: 2, `{nameHasPrefix: "d7"}`: 3, `{nameHasPrefix: "d"}`: 4, `{name: "absent"}`: 0, `{not: {name: "d7"}}`: 2,
			`[{nameHasPrefix: "d7"}, {nameHasSuffix: "0"}]`: 1, `{or: [{name: "d8"}, {name: "d70"}]}`: 2,
			`{nameIn: ["d8", ` + servertest.Repeated(9000, `"%d"`) + `]}`: 1,
		} {
			query := strings.ReplaceAll(`{ runs(where: F) { totalCount } others: runs(where: {not: F}) { totalCount }
				taskInstances(where: {hasRunWith: F, taskName: "a"}) { totalCount } backfills(where: F) { totalCount } slaMisses(where: F) { totalCount } }`,
				"F", "{hasDagWith: "+filter+"}")
			s.ExpectData(query, fmt.Sprintf(`{'runs':{'totalCount':%d},'others':{'totalCount':%d},'taskInstances':{'totalCount':%[1]d},`+
				`'backfills':{'totalCount':0},'slaMisses':{'totalCount':0}}`, runs, 4-runs))
		}
		s.AsRole("VIEWER", "d70").ExpectData(`{ taskInstances(where: {hasRunWith: {hasDagWith: {nameHasPrefix: "d7"}}}) { totalCount } }`, `{'taskInstances':{'totalCount':2}}`)
	})
}

func TestATimeFindsWhatWasStoredWithIt(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		const date = "2024-01-01T00:00:00.123456789Z"
		s.Apply(`{name: d, tasks: [{name: t}]}`)
		s.Trigger("d", servertest.Vars{"date": date})
		s.ExpectData(`{ runs(where: {logicalDate: "`+date+`"}) { totalCount } }`, `{'runs':{'totalCount':1}}`)
	})
}
