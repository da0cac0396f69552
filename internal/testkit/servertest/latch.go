package servertest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Latch is a file that a script can wait for, or test.
type Latch string

// NewLatch returns a latch that is not set.
func NewLatch(t *testing.T) Latch { return Latch(filepath.Join(t.TempDir(), "latch")) }

// Wait returns a shell command that ends once the latch is set.
func (l Latch) Wait() string { return "until test -e " + string(l) + "; do sleep 0.02; done" }

// Set writes the file.
func (l Latch) Set(t *testing.T, text string) {
	t.Helper()
	if err := os.WriteFile(string(l), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// Text returns the words in the file, with one space between them.
func (l Latch) Text() string {
	text, _ := os.ReadFile(string(l))
	return strings.Join(strings.Fields(string(text)), " ")
}
