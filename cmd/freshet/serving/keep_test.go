package serving

import (
	"testing"
	"time"
)

func TestKeepTakesOnlyWhatCannotBeMistaken(t *testing.T) {
	const refused = -1
	for text, want := range map[string]time.Duration{
		"90d": 90 * 24 * time.Hour, "1h": time.Hour, "2w": 14 * 24 * time.Hour, "forever": 0,
		"": refused, "0": refused, "90": refused, "36500": refused, "6m": refused, "-1d": refused, "1y": refused,
	} {
		got := keep(refused)
		if err := got.Set(text); time.Duration(got) != want || (err != nil) != (want == refused) {
			t.Errorf("%q gives %v, %v", text, time.Duration(got), err)
		}
	}
}
