package dag

import (
	"fmt"

	"github.com/freshet-dev/freshet/internal/template"
)

// A run of a DAG that needs several datasets may hold several days. So a DAG whose templates use a single date must say how
// its updates are matched. Templates in the document are checked at registration. Those in a file are checked as the task
// runs, since only its runner has the file, and an edit to that registers nothing.

// lacksMatch reports whether the DAG's templates may not use a single date.
func (c *compiler) lacksMatch() bool {
	return c.doc.Match == "" && c.doc.OnDatasets != nil && c.doc.OnDatasets.needsSeveral()
}

func matchRequired(dateName string) error {
	return fmt.Errorf("the DAG needs several datasets and uses %s, but one run may then hold several days: "+
		"set match: interval to pair updates by data interval, or match: update or batch to accept that", dateName)
}

func (a *Action) hasTemplateFile() bool {
	sql := a.SQL
	if a.Sensor != nil {
		sql = a.Sensor.SQL
	}
	return sql != nil && sql.File != ""
}

// CheckFile refuses the text of the task's template file if it uses a single date that its DAG may not.
func (t *Task) CheckFile(source string) error {
	if !t.LacksMatch {
		return nil
	}
	names, err := template.Check(source, template.SQL)
	if used := firstDateName(names); used != "" {
		return matchRequired(used)
	}
	return err
}
