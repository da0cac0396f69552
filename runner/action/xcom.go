package action

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

// Limits on what one try leaves, besides api.MaxXComBytes for each value. They keep its result within one request.
const (
	MaxStoredBytes = 4 << 20
	maxXComs       = 10_000
	maxKeyBytes    = 500
)

// Push sets an XCom to a value that encodes as JSON; a json.RawMessage is taken as it is.
// The key of a task's result is api.ReturnValue. A value over api.MaxXComBytes is an error.
func (t *Try) Push(key string, value any) error {
	if key == "" || len(key) > maxKeyBytes || strings.ContainsRune(key, 0) {
		return fmt.Errorf("an XCom's key must be text of 1 to %d bytes", maxKeyBytes)
	}
	if t.Secrets.Holds([]byte(key)) {
		return fmt.Errorf("the key of XCom %q holds a secret: put it in the value", key)
	}
	raw, err := encode(value)
	if err != nil {
		return fmt.Errorf("XCom %q is not JSON: %w", key, err)
	}
	if len(raw) > api.MaxXComBytes {
		return fmt.Errorf("XCom %q is too large, at %d bytes against a limit of %d: write the data to a file and pass its address",
			key, len(raw), api.MaxXComBytes)
	}
	if jsontext.Deeper(raw, api.MaxNesting) {
		return fmt.Errorf("XCom %q is nested more than %d deep: pass it as text", key, api.MaxNesting)
	}
	at, known := t.xcomAt[key]
	if known {
		if err := t.store(len(raw) - len(t.result.XComs[at].Value)); err != nil {
			return err
		}
		t.result.XComs[at].Value = raw
		return nil
	}
	if len(t.result.XComs) == maxXComs {
		return fmt.Errorf("a task may set at most %d XComs: put them in one list", maxXComs)
	}
	if err := t.store(len(key) + len(raw)); err != nil {
		return err
	}
	if t.xcomAt == nil {
		t.xcomAt = map[string]int{}
	}
	t.xcomAt[key] = len(t.result.XComs)
	t.result.XComs = append(t.result.XComs, api.XCom{Key: key, Value: raw})
	return nil
}

func encode(value any) (json.RawMessage, error) {
	raw, err := jsontext.Marshal(value)
	return bytes.ToValidUTF8(raw, []byte("\uFFFD")), err
}

func (t *Try) store(size int) error {
	if t.stored+size > MaxStoredBytes {
		return errStoredTooMuch
	}
	t.stored += size
	return nil
}

var errStoredTooMuch = fmt.Errorf("the task's XComs and details are too large, over the limit of %d MiB in all: "+
	"write the data to a file and pass its address", MaxStoredBytes>>20)

// Detail adds to the details, a JSON object, of the update of one of the task's outlets.
func (t *Try) Detail(uri string, details json.RawMessage) error {
	if !slices.Contains(t.Work.Task.Outlets, uri) {
		return fmt.Errorf("the task set details for %q, which is not among its outlets", uri)
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(bytes.ToValidUTF8(details, []byte("\uFFFD")), &fields) != nil {
		return fmt.Errorf("the details of outlet %q must be a JSON object", uri)
	}
	if jsontext.Deeper(details, api.MaxNesting) {
		return fmt.Errorf("the details of outlet %q are nested more than %d deep", uri, api.MaxNesting)
	}
	if err := t.store(len(details)); err != nil {
		return err
	}
	if t.details == nil {
		t.details = map[string]map[string]json.RawMessage{}
	}
	if t.details[uri] == nil {
		t.details[uri] = map[string]json.RawMessage{}
	}
	maps.Copy(t.details[uri], fields)
	return nil
}

// SkipDownstream names downstream tasks that the task itself chose to skip.
func (t *Try) SkipDownstream(tasks ...string) { t.result.Skip = append(t.result.Skip, tasks...) }

// seal looks for secrets last, when all of them are known.
func (t *Try) seal() {
	for i := range t.result.XComs {
		xcom := &t.result.XComs[i]
		_, xcom.Secret = t.Secrets.JSON(xcom.Value)
	}
	if t.details != nil {
		details, _ := encode(t.details) // its parts were decoded from JSON
		t.result.Details, _ = t.Secrets.JSON(details)
	}
	slices.Sort(t.result.Read)
	t.result.Read = slices.Compact(t.result.Read)
}

// collect takes in what the task's processes wrote to $FRESHET_XCOM and $FRESHET_DETAILS.
func (t *Try) collect() error {
	if t.env == nil {
		return nil
	}
	err := readPairs(XComVariable, t.files.base+xcomSuffix, t.pushJSON)
	if len(t.Work.Task.Outlets) == 0 {
		return err
	}
	return errors.Join(err, readPairs(detailsVariable, t.files.base+detailsSuffix, t.addDetail))
}

func (t *Try) pushJSON(key string, value json.RawMessage) error { return t.Push(key, value) }

// PushAll sets the XComs in text, which is in the format of $FRESHET_XCOM.
func (t *Try) PushAll(text []byte) error { return parsePairs(XComVariable, text, t.pushJSON) }

// addDetail takes an object for the outlet that key names, or else one detail for every outlet.
func (t *Try) addDetail(key string, value json.RawMessage) error {
	if slices.Contains(t.Work.Task.Outlets, key) || strings.Contains(key, "://") {
		return t.Detail(key, json.RawMessage(textOf(value)))
	}
	details, err := encode(map[string]json.RawMessage{key: value})
	for _, uri := range t.Work.Task.Outlets {
		if err == nil {
			err = t.Detail(uri, details)
		}
	}
	return err
}

// readPairs reads and removes a file of key=text lines and JSON objects. Most tasks never make it.
func readPairs(variable, path string, set func(key string, value json.RawMessage) error) error {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NONBLOCK, 0)
	if errors.Is(err, syscall.ENOENT) {
		return nil
	}
	defer removeAll(path)
	var rest []byte
	if err == nil {
		file := os.NewFile(uintptr(fd), path)
		defer file.Close()
		rest, err = io.ReadAll(io.LimitReader(file, MaxStoredBytes+1))
	}
	if len(rest) > MaxStoredBytes {
		return errStoredTooMuch
	}
	if err != nil {
		return fmt.Errorf("read $%s: %w", variable, err)
	}
	return parsePairs(variable, rest, set)
}

func parsePairs(variable string, rest []byte, set func(key string, value json.RawMessage) error) (err error) {
	for entry := 1; ; entry++ {
		if rest = bytes.TrimLeft(rest, " \t\r\n"); len(rest) == 0 {
			return nil
		}
		if rest, err = readPair(rest, set); err != nil {
			return fmt.Errorf("read $%s: entry %d: %w", variable, entry, err)
		}
	}
}

func readPair(text []byte, set func(key string, value json.RawMessage) error) (rest []byte, err error) {
	if text[0] != '{' {
		line, rest, _ := bytes.Cut(text, []byte("\n"))
		key, value, ok := strings.Cut(strings.TrimSuffix(string(line), "\r"), "=")
		if !ok {
			return nil, errors.New(`write key=text, or a JSON object such as {"rows": 3}`)
		}
		raw, _ := encode(value) // a string always encodes
		return rest, set(strings.TrimSpace(key), raw)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	var object map[string]json.RawMessage
	if err := decoder.Decode(&object); err != nil {
		return nil, fmt.Errorf("it starts with { but is not a JSON object: %w", err)
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if err := set(key, object[key]); err != nil {
			return nil, err
		}
	}
	return text[decoder.InputOffset():], nil
}

// LastLine keeps the last line of what is written to it, in bounded memory.
type LastLine struct {
	line           []byte
	written, ended bool
	tooLong        bool
}

func (l *LastLine) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	body, ends := bytes.CutSuffix(p, []byte("\n"))
	if i := bytes.LastIndexByte(body, '\n'); i >= 0 || l.ended {
		body, l.line, l.tooLong = body[i+1:], l.line[:0], false
	}
	if l.tooLong = l.tooLong || len(l.line)+len(body) > api.MaxXComBytes; !l.tooLong {
		l.line = append(l.line, body...)
	}
	l.written, l.ended = true, ends
	return len(p), nil
}

// ReturnLine makes a last line the task's result, if there was one.
//
// A line over the limit is left out with a note, because a task that merely prints a lot has not asked for an XCom.
// It is an error only where the result steers the run.
func (t *Try) ReturnLine(l *LastLine) error {
	if !l.written {
		return nil
	}
	err := fmt.Errorf("the last line of output is too large for an XCom, whose limit is %d bytes", api.MaxXComBytes)
	if !l.tooLong {
		err = t.Push(api.ReturnValue, strings.TrimSuffix(string(l.line), "\r"))
	}
	if err == nil || t.Work.Task.Branch || t.Work.Task.ShortCircuit {
		return err
	}
	t.leaveOut(err)
	return nil
}

// leaveOut notes that the task's result cannot be stored, so that whatever reads it fails and says why.
func (t *Try) leaveOut(cause error) {
	t.Logf("\nNo %s was stored: %v", api.ReturnValue, cause)
	if _, set := t.xcomAt[api.ReturnValue]; !set {
		_ = t.Push(api.NotKept, cause.Error()) // failing that, the try is at its limit, and the log has the cause
	}
}
