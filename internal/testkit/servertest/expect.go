package servertest

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

// Ask returns the data of a query, with ' for ".
func (c Client) Ask(query string) string {
	c.T.Helper()
	var data json.RawMessage
	c.Do(strings.ReplaceAll(query, "'", `"`), nil, &data)
	return strings.ReplaceAll(string(data), `"`, "'")
}

var stringOrSpace = regexp.MustCompile(`('(?:\\.|[^'\\])*')|\s+`)

// ExpectData compares the data of an operation with JSON in which ' stands for ". Space outside its strings does not count.
func (c Client) ExpectData(query, want string) {
	c.T.Helper()
	want = stringOrSpace.ReplaceAllString(want, "$1")
	if got := c.Ask(query); got != want {
		c.T.Errorf("%s\n got %s\nwant %s", query, got, want)
	}
}

// Repeated joins the items that a format makes of the numbers from 0.
func Repeated(count int, format string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ", ")
}

// ExpectText compares a value as fmt.Sprint writes it.
func ExpectText(t testing.TB, what string, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("%s:\n got %s\nwant %s", what, text, want)
	}
}

// ReadFile fails the test if it cannot read the file.
func ReadFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	pgtest.Check(t, err)
	return data
}

// Tally counts how often each value occurs.
func Tally(values []string) map[string]int {
	counts := map[string]int{}
	for _, value := range values {
		counts[value]++
	}
	return counts
}
