package servertest

import (
	"fmt"
	"time"
)

// BackfillJuly returns, for each DAG, what a backfill does with each date.
func (s *Server) BackfillJuly(dag string, from, to int, arguments string) (plans []string) {
	s.T.Helper()
	var data struct {
		Backfill []struct {
			Dag   string
			Dates []struct{ Start, Action string }
		}
	}
	s.Do(fmt.Sprintf(`mutation { backfill(dag: %q, from: %q, to: %q, %s) { dag dates { start action } } }`, dag, JulyDay(from), JulyDay(to), arguments), nil, &data)
	for _, plan := range data.Backfill {
		for _, date := range plan.Dates {
			plan.Dag += " " + date.Start[8:10] + date.Action[:1]
		}
		plans = append(plans, plan.Dag+";")
	}
	return plans
}

// JulyDay returns the start of a day of July 2023, whose 2nd is a Sunday.
func JulyDay(day int) string {
	return time.Date(2023, 7, day, 0, 0, 0, 0, time.UTC).Format(time.RFC3339)
}

// InJuly gives a DAG a schedule, and a run for each interval that starts from one day to another.
func InJuly(schedule string, first, last int) string {
	return fmt.Sprintf(`schedule: %q, start_date: %q, end_date: %q, catchup: true`, schedule, JulyDay(first), JulyDay(last))
}

// TriggerDay triggers a run for a day of July 2023.
func (s *Server) TriggerDay(dag string, day int) Run {
	s.T.Helper()
	return s.Trigger(dag, Vars{"date": JulyDay(day)})
}
