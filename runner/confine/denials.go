package confine

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/freshet-dev/freshet/runner/action"
)

// refusals are how programs say that the kernel said no, less any first letter that may be a capital. The exit code is curl's.
var refusals = []string{"ermission denied", "peration not permitted", "PermissionError", "EACCES", "AccessDenied", "no new privileges",
	"unable to open database", "readonly database", "cross-device link", "out of pty devices", "exit code 23"}

const (
	longestRefusal = 32
	explanation    = "Freshet confined this task, since no admin registered its DAG. Write to $TMPDIR or the default working folder, not to /tmp or a cwd; " +
		"for files that must outlast the try, ask an admin for a folder (serve --confined-write). " +
		"Also closed are sudo, sockets, the server's files, its user's dot-files (--confined-read), and some files made after the try began: " +
		"see \"Confined tasks\" in docs/security.md."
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

// explain ends the log with the reason, if it or the try's error tells of a refusal, or if a script that names /tmp has failed in silence.
func (d *denials) explain(script *string, failure string) {
	if d.seen || refused([]byte(failure)) || failure != "" && script != nil && strings.Contains(*script, "/tmp/") {
		fmt.Fprintf(d.Output, "\n%s\n", explanation)
	}
}
