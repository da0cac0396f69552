package dates

import (
	"testing"
	"time"
)

func TestParseDate(t *testing.T) {
	newYork, err := LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	for want, texts := range map[string][]string{
		"2024-03-01T05:00:00Z":    {"2024-03-01", "2024-3-1", "2024/03/01", "2024.03.01", "20240301", "1 March 2024", "01-mar-2024", "Mar 1, 2024", " 2024-03-01T00 "},
		"2024-03-01T14:30:00Z":    {"2024-03-01 9:30", "2024-03-01t14:30z", "20240301T143000Z", "2024-03-01 14:30:00 UTC", "2024-03-01T20:00+05:30", "2024-03-01 15:30 +0100", "2024-03-01T13:30-01", "March 1, 2024 9:30 am"},
		"2024-03-01T00:00:00.25Z": {"2024-03-01T00:00:00.250Z", "2024-03-01T00:00:00,25Z"},
		"2024-03-10T07:30:00Z":    {"2024-03-10T02:30", "2024-03-10T03:30"}, // skipped
		"2024-11-03T06:30:00Z":    {"2024-11-03T01:30"},                     // repeated
		"2024-11-03T04:30:00Z":    {"2024-11-03T00:30"},
		"":                        {"", "01/02/2024", "1.2.2024", "2023-02-29", "2024-03-01T25:00", "2024-03-01 10:00 EST", "2024-03-01T10.5", "yesterday", "2024"},
	} {
		for _, text := range texts {
			if got, err := Parse(text, newYork); (err != nil) != (want == "") || err == nil && got.Format(time.RFC3339Nano) != want {
				t.Errorf("%q gave %v, %v, want %q", text, got, err, want)
			}
		}
	}
}
