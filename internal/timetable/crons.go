package timetable

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/freshet-dev/freshet/internal/sets"
)

// CronSeparator stands between the crons of a schedule that has several.
const CronSeparator = "; "

// maxCrons bounds the crons of one schedule.
const maxCrons = 50

// cronList fires whenever one of its crons does.
type cronList struct {
	all   []*cron
	text  string               // in one spelling
	usual func() time.Duration // medianGap, worked out once
}

// parseCrons reads crons and presets that are separated by semicolons.
func parseCrons(text string) (*cronList, error) {
	var parts, spelled []string
	for part := range strings.SplitSeq(text, ";") {
		part = strings.Join(strings.Fields(part), " ")
		if part != "" {
			part = cmp.Or(presets[strings.ToLower(part)], part)
			parts, spelled = append(parts, part), append(spelled, strings.ToLower(part))
		}
	}
	if len(parts) == 0 || len(parts) > maxCrons {
		return nil, fmt.Errorf("it has %d crons, and may have from 1 to %d", len(parts), maxCrons)
	}
	list := &cronList{text: strings.Join(sets.Distinct(spelled), CronSeparator)}
	for _, part := range parts {
		one, err := parseCron(part)
		switch {
		case err == nil:
			list.all = append(list.all, one)
		case !looksLikeCron(part):
			return nil, fmt.Errorf("a list holds only crons and presets such as @daily, and not %q; put a cron that has a comma in quotes", part)
		case len(parts) > 1:
			return nil, fmt.Errorf("in %q: %w", part, err)
		default:
			return nil, err
		}
	}
	list.usual = sync.OnceValue(list.medianGap)
	return list, nil
}

// nearest returns the first, in a direction, of what seek gives for each cron.
func (l *cronList) nearest(dir direction, seek func(*cron) int64) int64 {
	sign := int64(dir)
	best := sign * seek(l.all[0])
	for _, c := range l.all[1:] {
		best = min(best, sign*seek(c))
	}
	return sign * best
}

func (l *cronList) seek(zone *time.Location, from int64, dir direction) int64 {
	return l.nearest(dir, func(c *cron) int64 { return c.seek(zone, from, dir) })
}
