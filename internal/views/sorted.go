package views

import (
	"fmt"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
)

// SortKey is what runs or task instances are sorted by. The GraphQL schema describes each.
type SortKey string

// The keys.
const (
	ByDag         SortKey = "DAG"
	ByLogicalDate SortKey = "LOGICAL_DATE"
	ByName        SortKey = "NAME"
	ByState       SortKey = "STATE"
	ByStart       SortKey = "STARTED"
	ByDuration    SortKey = "DURATION"
)

// SortedPage is a part of a sorted list. It goes by position, since a cursor cannot hold a null.
type SortedPage struct {
	Descending bool
	Offset     int
}

const (
	sortedRows = 100
	maxOffset  = 100_000
)

// sortTerms holds the SQL of each key, in which %[1]s is the table. Times can be subtracted on both databases.
var sortTerms = map[string]map[SortKey]string{
	dagrun.Table: {
		ByDag: "(SELECT name FROM dags WHERE id = %[1]s.dag_id)", ByLogicalDate: "%[1]s.logical_date", ByName: "%[1]s.name",
		ByState: "%[1]s.state", ByStart: "%[1]s.started_at", ByDuration: "%[1]s.ended_at - %[1]s.started_at",
	},
	taskinstance.Table: {
		ByDag:         "(SELECT d.name FROM dag_runs r JOIN dags d ON d.id = r.dag_id WHERE r.id = %[1]s.run_id)",
		ByLogicalDate: "(SELECT logical_date FROM dag_runs WHERE id = %[1]s.run_id)", ByName: "%[1]s.task_name",
		ByState: "%[1]s.state", ByStart: "%[1]s.started_at", ByDuration: "%[1]s.ended_at - %[1]s.started_at",
	},
}

// Sorted returns what makes a query of runs or of task instances give this page.
func (p SortedPage) Sorted(by SortKey) (func(*sql.Selector), error) {
	if p.Offset < 0 || p.Offset > maxOffset {
		return nil, api.Errorf(api.LimitExceeded, "offset must be from 0 to %d: narrow the list with where", maxOffset)
	}
	direction := " ASC"
	if p.Descending {
		direction = " DESC"
	}
	return func(s *sql.Selector) {
		term := fmt.Sprintf(sortTerms[s.TableName()][by], s.TableName())
		s.OrderExpr(sql.Raw(term+direction+" NULLS LAST"), sql.Raw(s.C("id")+direction)).Offset(p.Offset).Limit(sortedRows)
	}, nil
}
