package action

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/sets"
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
	t.result.Read = sets.Distinct(t.result.Read)
}
