package main

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/internal/dag/dates"
	"github.com/freshet-dev/freshet/internal/timetable"
)

func scheduleCommand() *cobra.Command {
	const example = `schedule preview "0 9 * * mon-fri" --timezone Europe/Warsaw`
	cmd := cli.NewCommand("preview SCHEDULE...", "List the runs that a schedule would give, with no server", example,
		"schedule preview @weekly --from 2024-01-01 --catchup", `schedule preview "0 7 * * 1-5" "0 9 * * 6" --holidays US --skip-dates 2027-12-24`)
	flags := cmd.Flags()
	timezone, mode := flags.String("timezone", "UTC", "the schedule's time zone"), flags.String("mode", "interval", "its schedule_mode: interval or trigger")
	from, to := flags.String("from", "", "its start_date"), flags.String("to", "", "its end_date")
	catchup, count := flags.Bool("catchup", false, "give every missed interval a run"), flags.IntP("count", "n", 10, "how many runs, up to 1,000")
	regions := flags.StringSlice("holidays", nil, "countries or regions whose public holidays are days off, such as US")
	skipDates := flags.StringSlice("skip-dates", nil, "other days off, such as 2027-12-24")
	cli.CompleteFlag(cmd, "mode", "interval|trigger")
	return cli.Parent(cli.NewCommand("schedule", "Try out schedules", example), cli.WithoutServer(cmd, func(s *cli.Session, args []string) error {
		zone, err := dates.LoadLocation(*timezone)
		if err != nil {
			return cli.Usagef("--timezone: %w", err)
		}
		chosen, badMode := cli.ReadEnum("--mode", *mode, "INTERVAL", "TRIGGER")
		start, badStart := cli.ReadDate("--from", *from, zone)
		end, badEnd := cli.ReadDate("--to", *to, zone)
		if err := errors.Join(badMode, badStart, badEnd); err != nil {
			return err
		}
		if *count < 1 || *count > cli.PageSize {
			return cli.Usagef("--count must be from 1 to %d", cli.PageSize)
		}
		calendar, err := timetable.ParseCalendar(*regions, *skipDates)
		if err != nil {
			return cli.Usagef("%w", err)
		}
		table, err := timetable.Parse(strings.Join(args, timetable.CronSeparator), timetable.Timetable{Location: zone, Calendar: calendar, Start: cli.OrZero(start), End: cli.OrZero(end),
			Catchup: *catchup, Trigger: chosen == "TRIGGER"})
		if err != nil {
			return cli.Usagef("%w", err)
		}
		var intervals []client.Interval
		for _, i := range table.Preview(time.Now(), *count) {
			intervals = append(intervals, client.Interval{Start: i.Start.UTC(), End: i.End.UTC()})
		}
		return cli.List(s, "runs to come", "RUNS AT,LOGICAL DATE,COVERS", intervals, func(i client.Interval) ui.Row {
			covers := cli.TextIf(i.End.After(i.Start), ui.Took(&i.Start, &i.End))
			return ui.Row{i.End.In(zone).Format("Mon 2006-01-02 15:04:05 MST"), ui.Date(i.Start, zone), covers}
		})
	}))
}
