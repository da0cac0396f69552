package e2e

import (
	"fmt"
	"testing"

	"github.com/freshet-dev/freshet/cmd/freshet/servertest"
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
		expectData(s.Client, query, `{'runs':{'edges':[{'node':{'dag':{'name':'theirs'}}}]},'none':{'totalCount':0},'taskInstances':{'edges':[{'node':{'taskName':'b'}}]}}`)
		expectData(olToken(s, "VIEWER", "mine"), query, `{'runs':{'edges':[]},'none':{'totalCount':0},'taskInstances':{'edges':[]}}`)
	})
}
