package registry

import (
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/api"
)

func TestAFileThatIsNotReadKeepsItsDags(t *testing.T) {
	const own, stale = "/dags/team/sales.py", "/dags/copy.py"
	for name, tt := range map[string]struct {
		file  api.DagFile
		keeps bool
	}{
		"it fails":                  {api.DagFile{Path: own, Error: "timed out"}, true},
		"it fails in part":          {api.DagFile{Path: own, Source: "{name: other, tasks: [{name: t}]}", Error: "one DAG is wrong"}, true},
		"it is pending":             {api.DagFile{Path: own, Pending: true}, true},
		"its folder cannot be read": {api.DagFile{Path: "/dags/team", Error: "permission denied"}, true},
		"another folder cannot":     {api.DagFile{Path: "/dags/tea", Error: "permission denied"}, false},
		"it has given the DAG up":   {api.DagFile{Path: own, Source: "{name: other, tasks: [{name: t}]}"}, false},
	} {
		parsed, _ := new(folderCache).parse([]*api.DagFile{&tt.file, {Path: stale, Source: "{name: sales, tasks: [{name: t}]}"}})
		_, broken := sortOut(parsed, []*ent.Dag{{Name: "sales", File: own}})
		if spared, refused := isUnread(parsed, own), broken[stale] != ""; spared != tt.keeps || refused != tt.keeps {
			t.Errorf("%s: the DAG is spared %t and the copy refused %t, want %t: %v", name, spared, refused, tt.keeps, broken)
		}
	}
}

func TestAMisspeltKeyOfValuesIsNoted(t *testing.T) {
	_, mistakes := new(folderCache).parse([]*api.DagFile{
		{Path: "/dags/_values.yaml", Source: "bucket: dev"},
		{Path: "/dags/sales.yaml", Source: "{name: sales, tasks: [{name: t, bash: 'echo {{ values.bucket }}'}]}"},
		{Path: "/production.yaml", Source: "bukcet: prod", Values: true},
	})
	if len(mistakes) != 1 || mistakes[0].Path != "/production.yaml" || !strings.Contains(mistakes[0].Message, `did you mean "bucket"`) {
		t.Errorf("the notes are %+v", mistakes)
	}
}
