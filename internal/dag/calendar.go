package dag

import (
	"strings"

	"github.com/freshet-dev/freshet/internal/dag/syntax"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// schedule is one schedule, or a list of crons, which it holds as timetable.Parse reads them.
type schedule string

func (v *schedule) decode(d *decoder, n *syntax.Node) {
	var parts []string
	for _, element := range n.Items {
		parts = append(parts, d.text(element))
	}
	*v = schedule(strings.Join(parts, timetable.CronSeparator))
}

func (v schedule) MarshalJSON() ([]byte, error) {
	if parts := strings.Split(string(v), timetable.CronSeparator); len(parts) > 1 {
		return jsontext.Must(parts), nil
	}
	return jsontext.Must(string(v)), nil
}

type calendarDoc struct {
	Holidays  []string `json:"holidays,omitzero" doc:"Countries or regions, such as US or DE-BY, whose public holidays are days off: nothing fires and no deadline passes on them."`
	SkipDates []string `json:"skip_dates,omitzero" doc:"Other days off, such as 2027-12-24."`
}

func (d *decoder) calendar(doc calendarDoc, src *syntax.Node) (calendar timetable.Calendar) {
	var err error
	if calendar.Holidays, err = timetable.ParseRegions(doc.Holidays); err != nil {
		d.report(src.At("holidays"), "%v", err)
	}
	if calendar.SkipDates, err = timetable.ParseSkipDates(doc.SkipDates); err != nil {
		d.report(src.At("skip_dates"), "%v", err)
	}
	return calendar
}
