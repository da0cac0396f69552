package scheduler

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-co-op/gocron/v2"
)

// subject is what an alarm is for.
type subject struct {
	kind subjectKind
	run  int
	dag  string
}

type subjectKind uint8

const (
	planRun subjectKind = iota
	planDag
	readRun
	readDag
	judgeFreshness
	judgeDeadlines
)

// alarms keeps one wake-up for each subject. Those of the same moment, such as every daily DAG's, share one gocron job.
// A wake-up only says to look: the stored state says what is due.
type alarms struct {
	cron    gocron.Scheduler
	timerAt func(time.Time) time.Time
	bell    chan struct{}

	at    map[subject]int64
	slots map[int64]*slot

	mu   sync.Mutex
	rung []int64
}

type slot struct {
	job      gocron.Job // nil if its moment had passed
	subjects map[subject]struct{}
}

func newAlarms(cron gocron.Scheduler, timerAt func(time.Time) time.Time) *alarms {
	return &alarms{cron: cron, timerAt: timerAt, bell: make(chan struct{}, 1), at: map[subject]int64{}, slots: map[int64]*slot{}}
}

// set replaces a subject's wake-up, or with the zero time cancels it.
func (a *alarms) set(who subject, at time.Time) {
	moment := at.UnixMicro()
	if old, ok := a.at[who]; ok && old == moment {
		return
	} else if ok {
		delete(a.at, who)
		delete(a.slots[old].subjects, who)
		if len(a.slots[old].subjects) == 0 {
			a.drop(old)
		}
	}
	if at.IsZero() {
		return
	}
	if a.slots[moment] == nil && a.cron == nil {
		a.slots[moment] = &slot{subjects: map[subject]struct{}{}}
	}
	if a.slots[moment] == nil {
		fire := func() {
			a.mu.Lock()
			a.rung = append(a.rung, moment)
			a.mu.Unlock()
			ring(a.bell)
		}
		// Without the grace, gocron would silently drop a job whose moment passes while it is being added.
		job, err := a.cron.NewJob(gocron.OneTimeJob(gocron.OneTimeJobStartDateTime(a.timerAt(at))), gocron.NewTask(fire),
			gocron.WithStartAtGrace(24*time.Hour), gocron.WithLimitedRuns(1))
		if err != nil { // it has passed already
			fire()
		}
		a.slots[moment] = &slot{job: job, subjects: map[subject]struct{}{}}
	}
	a.at[who], a.slots[moment].subjects[who] = moment, struct{}{}
}

// shared brings a distant wake-up forward to the hour, so that the timeouts of many waits cost one job and not one each.
// Whoever is woken early asks again, and is then near enough to get the exact moment.
func shared(at, now time.Time) time.Time {
	if at.Sub(now) > 2*time.Hour {
		return at.Truncate(time.Hour)
	}
	return at
}

// advance moves a subject's wake-up, but only to an earlier moment.
func (a *alarms) advance(who subject, at time.Time) {
	if old, ok := a.at[who]; !ok || at.UnixMicro() < old {
		a.set(who, at)
	}
}

// take calls wake for each subject whose wake-up has come.
func (a *alarms) take(wake func(subject)) {
	a.mu.Lock()
	rung := a.rung
	a.rung = nil
	a.mu.Unlock()
	for _, moment := range rung {
		if s := a.slots[moment]; s != nil {
			delete(a.slots, moment)
			for who := range s.subjects {
				delete(a.at, who)
				wake(who)
			}
		}
	}
}

// ringUntil rings the wake-ups up to a moment, for a scheduler that is stepped and so has no gocron.
func (a *alarms) ringUntil(now time.Time) {
	for _, moment := range slices.Sorted(maps.Keys(a.slots)) {
		if moment <= now.UnixMicro() {
			a.rung = append(a.rung, moment)
		}
	}
}

func (a *alarms) drop(moment int64) {
	if job := a.slots[moment].job; job != nil {
		_ = a.cron.RemoveJob(job.ID()) // it may have just run
	}
	delete(a.slots, moment)
}

func (a *alarms) close() {
	for moment := range a.slots {
		a.drop(moment)
	}
}
