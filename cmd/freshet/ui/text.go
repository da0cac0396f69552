package ui

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/freshet-dev/freshet/internal/timetable"
)

// Safe writes out whatever in a text could move the cursor, start a line or turn the reading order round.
func Safe(text string) string { return escape(text, "") }

// SafeLines is Safe for a text that may have several lines.
func SafeLines(text string) string { return escape(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t") }

func escape(text, kept string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		harmful := r == utf8.RuneError && size == 1 || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
		if harmful && !strings.ContainsRune(kept, r) {
			out.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// safeLog is SafeLines, but lets a program's colours and progress bars through.
func safeLog(text string, colors *regexp.Regexp) string {
	var out strings.Builder
	done := 0
	for _, found := range colors.FindAllStringIndex(text, -1) {
		out.WriteString(escape(text[done:found[0]], "\n\t\r") + text[found[0]:found[1]])
		done = found[1]
	}
	return out.String() + escape(text[done:], "\n\t\r")
}

func columns(r rune) int {
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	} else if unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) {
		return 0
	}
	return 1
}

func widthOf(text string) (total int) {
	for _, r := range text {
		total += columns(r)
	}
	return total
}

func cut(text string, room int) string {
	if widthOf(text) > room {
		for i, r := range text {
			room -= columns(r)
			if room < 1 {
				return text[:i] + "…"
			}
		}
	}
	return text
}

// Styled is text with a colour, which a Screen shows only on a terminal.
type Styled struct{ text, code string }

func (s Styled) String() string { return s.text }

// Faint styles what matters less.
func Faint(text string) Styled { return Styled{text, "2"} }

// Bold styles a heading.
func Bold(text string) Styled { return Styled{text, "1"} }

// Bad styles what a person must see to.
func Bad(text string) Styled { return Styled{text, "31"} }

// Doubtful styles a warning.
func Doubtful(text string) Styled { return Styled{text, "33"} }

// State spells and styles the state of a run, a task instance or the like.
func State[S ~string](state S) Styled {
	text := strings.ToLower(string(state))
	switch text {
	case "success", "present", "done", "created", "updated", "alive", "passed":
		return Styled{text, "32"}
	case "failed", "upstream_failed", "failing":
		return Bad(text)
	case "running":
		return Styled{text, "36"}
	case "up_for_retry", "waiting", "deferred", "paused", "canceled", "draining", "warned":
		return Doubtful(text)
	}
	return Styled{text: text}
}

// Count writes a number with its noun.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// Date writes a logical date in its DAG's zone, without the time if that is midnight.
func Date(t time.Time, zone *time.Location) string {
	return strings.TrimSuffix(strings.TrimSuffix(t.In(zone).Format(time.DateTime), ":00"), " 00:00")
}

// Span writes a data interval in a zone.
func Span(start, end time.Time, zone *time.Location) string {
	if start.Equal(end) {
		return Date(start, zone)
	}
	return Date(start, zone) + " to " + Date(end, zone)
}

// Moment writes when something happened, in the user's zone, or nothing for nil.
func Moment(t *time.Time) string {
	if t == nil {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

// Took writes how long something took, or has taken so far.
func Took(start, end *time.Time) string {
	if start == nil {
		return ""
	}
	if end == nil {
		return Duration(time.Since(*start))
	}
	return Duration(end.Sub(*start))
}

// Duration writes a length of time, less exactly the longer it is.
func Duration(took time.Duration) string {
	switch {
	case took < time.Second:
		return fmt.Sprint(max(took.Milliseconds(), 0), "ms")
	case took < time.Minute:
		return fmt.Sprintf("%.1fs", took.Seconds())
	}
	return timetable.FormatDuration(took.Round(time.Second))
}
