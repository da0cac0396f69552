package confine

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"github.com/freshet-dev/freshet/runner/action"
)

// refusals are how programs say that the kernel said no, less any first letter that may be a capital.
var refusals = []string{"ermission denied", "peration not permitted", "PermissionError", "EACCES", "AccessDenied", "no new privileges",
	"unable to open database", "readonly database"}

const (
	longestRefusal = 32
	explanation    = "Freshet confined this task, since no admin registered its DAG. It cannot read the server's files or its user's dot-files, " +
		"use sudo or the machine's sockets, or write outside its working folder and $TMPDIR. " +
		"The server's --confined-read and --confined-write open more paths."
)

// denials watches a log for signs that the sandbox refused something, which the kernel tells only the program that asked.
type denials struct {
	action.Output

	mu   sync.Mutex
	tail []byte
	seen bool
}

func (d *denials) Write(p []byte) (int, error) {
	d.mu.Lock()
	if !d.seen {
		d.tail = append(d.tail, p...)
		d.seen = refused(d.tail)
		d.tail = slices.Delete(d.tail, 0, max(len(d.tail)-longestRefusal, 0))
	}
	d.mu.Unlock()
	return d.Output.Write(p)
}

func refused(text []byte) bool {
	return slices.ContainsFunc(refusals, func(words string) bool { return bytes.Contains(text, []byte(words)) })
}

// explain ends the log with the reason, if it or the try's error tells of a refusal.
func (d *denials) explain(failure string) {
	if d.seen || refused([]byte(failure)) {
		fmt.Fprintf(d.Output, "\n%s\n", explanation)
	}
}
