package coverage

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/storetest"
)

// Three DAGs in a row each read the dataset of the one before. On some days a run is missing, has failed or was cleared, an input
// is undone, or an update is withdrawn, repeated or corrected from outside.
func TestSiftingChangesNoAnswer(t *testing.T) {
	t.Parallel()
	const lastDay, length = 90, 3
	storetest.Each(t, func(t *testing.T, url string) {
		var dags []string
		for i := 1; i <= length; i++ {
			dags = append(dags, fmt.Sprintf(`{name: d%[1]d, schedule: "@daily", start_date: 2023-07-01, needs: [{dataset: x%[2]d}],
				tasks: [{name: first}, {name: t, upstream: [first], outlets: [x%[1]d]}]}`, i, i-1))
		}
		data, ctx, chance := storetest.New(t, url, dags...), t.Context(), rand.New(rand.NewPCG(19, 1))
		seldom := func() bool { return chance.IntN(16) == 0 }
		seen := map[State]int{}
		compare := func(what string, ask func(*Reader) (any, error)) {
			thorough := readerOf(t, data)
			thorough.thorough = true
			want, err := ask(thorough)
			pgtest.Check(t, err)
			got, err := ask(readerOf(t, data))
			pgtest.Check(t, err)
			if got, want := string(jsontext.Must(got)), string(jsontext.Must(want)); got != want {
				t.Fatalf("%s: got %s, want %s", what, got, want)
			}
		}
		for day := 1; day < lastDay; day++ {
			interval := days(day, day+1)
			read := data.Update("x0", interval)
			for i := 1; i <= length && !seldom(); i++ {
				run := data.Run(fmt.Sprint("d", i), interval, api.RunSuccess)
				run = data.DB.DagRun.UpdateOne(run).SetKey(fmt.Sprint(day)).SaveX(ctx)
				input := data.Input(run, api.NeedsLink).SetUpdateID(read.ID).SetSourceTaskName(read.TaskName).SetUndone(seldom())
				if read.RunID != 0 {
					input.SetSourceRunID(read.RunID)
				}
				input.ExecX(ctx)
				uri := fmt.Sprint("x", i)
				write := func() *ent.DataUpdate {
					return data.DB.DataUpdate.UpdateOne(data.Update(uri, interval)).SetRunID(run.ID).SetTaskName("t").SetAt(storetest.July(day, chance.IntN(1000))).SaveX(ctx)
				}
				if seldom() {
					data.Update(fmt.Sprint("x", i-1), days(day-chance.IntN(2), day+1))
				}
				read = write()
				switch chance.IntN(24) {
				case 0:
					write()
				case 1:
					data.DB.DagRun.UpdateOne(run).SetClearedAt(storetest.July(day + 2)).ExecX(ctx)
					data.DB.TaskInstance.UpdateOne(data.Instance(run, "first")).SetEndedAt(storetest.July(day + 3)).ExecX(ctx)
				case 2:
					data.DB.DataUpdate.UpdateOne(read).SetWithdrawnAt(storetest.July(day + 2)).ExecX(ctx)
					data.DB.TaskInstance.UpdateOne(data.Instance(run, "t")).SetState(api.Failed).ExecX(ctx)
				}
			}
			compare(fmt.Sprint("the states on day ", day), func(c *Reader) (any, error) { return c.Latest(nil) })
		}
		for i := range length + 1 {
			compare(fmt.Sprint("the intervals of x", i), func(c *Reader) (any, error) {
				pieces, err := c.Intervals(fmt.Sprint("x", i), days(1, lastDay))
				for _, piece := range pieces {
					seen[piece.State]++
				}
				return pieces, err
			})
		}
		if seen[Present]*seen[Stale]*seen[Failed]*seen[Missing] == 0 {
			t.Errorf("the history has too few states to prove much: %v", seen)
		}
	})
}
