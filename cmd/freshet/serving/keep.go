package serving

import (
	"errors"
	"time"

	"github.com/spf13/pflag"

	"github.com/freshet-dev/freshet/internal/retention"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// retentionFlags adds the flags that say how long history is kept.
func retentionFlags(flags *pflag.FlagSet, policy *retention.Policy) {
	policy.Events = retention.DefaultEvents
	flags.Var((*keep)(&policy.Runs), "keep-runs", "how long a run is kept after it ends, such as 90d")
	flags.Var((*keep)(&policy.Logs), "keep-logs", "how long a run's logs are kept after it ends")
	flags.Var((*keep)(&policy.Events), "keep-events", "how long a subscription's cursor stays good")
	flags.Var((*keep)(&policy.Audit), "keep-audit", "how long audit entries are kept")
}

// keep is a duration as a DAG document spells it, or for ever.
type keep time.Duration

const forever = "forever"

func (k *keep) Type() string { return "duration" }

func (k *keep) String() string {
	if *k == 0 {
		return forever
	}
	return timetable.FormatDuration(time.Duration(*k))
}

// Set refuses less than an hour: 90 or 6m would mean seconds or minutes, and whoever types them means days or months.
func (k *keep) Set(text string) error {
	if text == forever {
		*k = 0
		return nil
	}
	duration, err := timetable.ParseDuration(text)
	if err != nil || duration < time.Hour || text[len(text)-1] <= '9' {
		return errors.New("write at least an hour with its unit, such as 12h, 90d or 26w, or else " + forever)
	}
	*k = keep(duration)
	return nil
}
