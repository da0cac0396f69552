package render

import (
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/sqllex"
)

func TestOnlyTheTypedValuesOfAnItemAreRendered(t *testing.T) {
	work := newWork()
	work.Task.Expand = &dag.Expansion{Templated: []string{"typed"}}
	work.Item = []byte(`{"typed":{"path":"in/{{ ds }}","n":"{{ params.n }}","once":"{{ ti.xcom_pull('extract').note }}","data":{"xcom":"extract"}},"pulled":"{{ ds }}"}`)
	got, err := New(work, &store{}).Text("field", "{{ item }}")
	want := "{'typed': {'path': 'in/2024-02-28', 'n': 3, 'once': '{{ ds }}', 'data': {'xcom': 'extract'}}, 'pulled': '{{ ds }}'}"
	if err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}

	work.Item = []byte(`{"typed":"{{ params.missing }}"}`)
	if _, err := Fields(work, &store{}); err == nil || !strings.Contains(err.Error(), "expand.typed") {
		t.Errorf("a bad value gives %v", err)
	}
}

func TestANumberKeepsItsDigitsUntilItIsComputedWith(t *testing.T) {
	work := newWork()
	work.Params, work.Conf, work.Item = []byte(`{"v":1.10,"zero":0.00,"all":[2.50,1.10]}`), []byte(`{"v":3.10}`), []byte(`{"v":1e3}`)
	for source, want := range map[string]string{
		"{{ params.v }} {{ dag_run.conf.v }} {{ item.v }}":                                                                 "1.10 3.10 1e3",
		"{{ 'v' ~ params.v }} {{ params.v | string }} {{ '%s' % params.v }} {{ '{}'.format(params.v) }}":                   "v1.10 1.10 1.10 1.10",
		"{{ params.all | sort }} {{ params.all | join(',') }} {{ params.all | tojson }}":                                   "[1.10, 2.50] 2.50,1.10 [2.50, 1.10]",
		"{{ params.v + 1 }} {{ -params.v }} {{ params.v | float }} {{ params.v | int }} {{ params.all | sum }}":            "2.1 -1.1 1.1 1 3.6",
		"{{ '%d %.3f' % (params.v, params.v) }} {{ params.v | round }}":                                                    "1 1.100 1.0",
		"{{ params.v == 1.1 }} {{ 1.1 in params.all }} {{ params.v < 1.9 }} {{ params.v is float }} {{ not params.zero }}": "True True True True True",
	} {
		if got, err := New(work, &store{}).Text("field", source); err != nil || got != want {
			t.Errorf("%s gives %q, %v; want %q", source, got, err, want)
		}
	}
	c := New(work, &store{})
	if got, err := c.SQL("query", "SELECT {{ params.v }}", sqllex.SQLite, false); err != nil || got != "SELECT 1.10" {
		t.Errorf("the query is %q, %v", got, err)
	}
	if got, err := c.JSON("conf", []byte(`{"v":"{{ params.v }}"}`)); err != nil || string(got) != `{"v":1.10}` {
		t.Errorf("the conf is %s, %v", got, err)
	}
}
