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
)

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
		rest = bytes.TrimLeft(rest, " \t\r\n")
		if len(rest) == 0 {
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
