package api_test

import (
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestAVersionGivesOneTaskOrItsDocumentedOnes(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, tasks: [{name: gone, doc_md: old}, {name: a, doc_md: old}]}`)
		s.Apply(`{name: d, chain: [z, plain, g, a], tasks: [{name: a, doc_md: last}, {name: plain}, {name: z, doc_md: first},
			{name: g, default_args: {doc_md: inherited}, tasks: [{name: m, bash: "true"}]}]}`)
		version := func(fields string) string { return `{ dag(name: "d") { currentVersion { ` + fields + ` } } }` }
		for fields, want := range map[string]string{
			`task(name: "g.m") { action upstream }`:            `'task':{'action':'bash','upstream':['plain']}`,
			`task(name: "gone") { name }`:                      `'task':null`,
			`documentedTasks { settings { docMd } }`:           `'documentedTasks':[{'settings':{'docMd':'first'}},{'settings':{'docMd':'inherited'}},{'settings':{'docMd':'last'}}]`,
			`documentedTasks(first: 2) { name }`:               `'documentedTasks':[{'name':'z'},{'name':'g.m'}]`,
			`documentedTasks(first: 2, after: "g.m") { name }`: `'documentedTasks':[{'name':'a'}]`,
			`documentedTasks(after: "a") { name }`:             `'documentedTasks':[]`,
		} {
			s.ExpectData(version(fields), `{'dag':{'currentVersion':{`+want+`}}}`)
		}
		s.Refused(version(`documentedTasks(after: "gone") { name }`), nil, "BAD_INPUT", "gone")
		s.Refused(version(`documentedTasks(first: 1001) { name }`), nil, "LIMIT_EXCEEDED")
	})
}
