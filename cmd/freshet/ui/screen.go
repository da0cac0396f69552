// Package ui prints lines, tables and trees for people. Whatever it is given to print stays text.
package ui

import (
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// Screen is standard output or standard error. It is safe for concurrent use.
type Screen struct {
	out   io.Writer
	width int // 0 unless it is a terminal
	color bool

	mu     sync.Mutex
	status bool // a status line is showing
}

// NewScreen returns the screen that writes to out.
func NewScreen(out io.Writer) *Screen {
	s := &Screen{out: out}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		s.width, _, _ = term.GetSize(int(file.Fd()))
		if s.width <= 0 {
			s.width = 80
		}
		s.color = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	}
	return s
}

// Live reports whether the screen shows a status line.
func (s *Screen) Live() bool { return s.width > 0 && os.Getenv("TERM") != "dumb" }

func (s *Screen) write(text string, status bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.status {
		text = "\r\x1b[K" + text
	}
	s.status = status
	_, _ = io.WriteString(s.out, text) // a closed pipe ends the process by its signal
}

// Status shows a line until the next thing is printed, on a terminal alone.
func (s *Screen) Status(text string) {
	if s.Live() {
		s.write(s.paint(Faint(cut(Safe(text), s.width-1))), text != "")
	}
}

// Busy shows what is under way and for how long, on a terminal alone, until done is called.
func (s *Screen) Busy(what string) (done func()) {
	began, stop := time.Now(), make(chan struct{})
	var shower sync.WaitGroup
	shower.Go(func() {
		for ticks := time.Tick(time.Second); ; {
			select {
			case <-ticks:
				s.Status(what + ", " + Took(&began, nil))
			case <-stop:
				s.Status("")
				return
			}
		}
	})
	return func() {
		close(stop)
		shower.Wait()
	}
}

func styled(value any) Styled {
	cell, ok := value.(Styled)
	if !ok {
		cell.text = fmt.Sprint(value)
	}
	cell.text = Safe(cell.text)
	return cell
}

func (s *Screen) paint(cell Styled) string {
	if !s.color || cell.code == "" || cell.text == "" {
		return cell.text
	}
	return "\x1b[" + cell.code + "m" + cell.text + "\x1b[0m"
}

// Sayf prints one line.
func (s *Screen) Sayf(format string, args ...any) {
	safe := slices.Clone(args)
	for i, arg := range args {
		if reflect.ValueOf(arg).Kind() != reflect.Int {
			safe[i] = s.paint(styled(arg))
		}
	}
	s.write(fmt.Sprintf(format, safe...)+"\n", false)
}

// Indent prints the lines of a text, each after a margin.
func (s *Screen) Indent(margin, text string) {
	var out strings.Builder
	for line := range strings.Lines(SafeLines(text)) {
		out.WriteString(s.paint(Faint(margin)) + strings.TrimSuffix(line, "\n") + "\n")
	}
	s.write(out.String(), false)
}

var colorCodes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-9;]*m`) })

// Data prints a log or a value exactly, except that a terminal is sent no control sequence but colours.
func (s *Screen) Data(text string) {
	if s.width > 0 {
		text = safeLog(text, colorCodes())
	}
	s.write(text, false)
}
