package dbtaction

import (
	"bytes"
	"encoding/json"
	"io"
	"regexp"
	"strconv"
	"time"
)

// event is one line of dbt's log in JSON.
type event struct {
	Info struct {
		Name    string    `json:"name"`
		Level   string    `json:"level"`
		Message string    `json:"msg"`
		At      time.Time `json:"ts"`
	} `json:"info"`
	Data struct {
		Node struct {
			ID     string `json:"unique_id"`
			Status string `json:"node_status"`
		} `json:"node_info"`
		Status      string `json:"status"` // of a model, the adapter's own text
		Result      string `json:"result_message"`
		Description string `json:"description"`
		Failures    int    `json:"num_failures"`
	} `json:"data"`
}

// rowsInStatus matches the tags with which PostgreSQL and its like end a statement, and dbt's own for a seed.
var rowsInStatus = regexp.MustCompile(`^(?:SELECT|INSERT(?: 0)?|MERGE|UPDATE|COPY) (\d+)$`)

func (e *event) rows() *int {
	for _, text := range []string{e.Data.Status, e.Data.Result} {
		if match := rowsInStatus.FindStringSubmatch(text); match != nil {
			if count, err := strconv.Atoi(match[1]); err == nil {
				return &count
			}
		}
	}
	return nil
}

// maxLine bounds an event. A longer line goes to the log as it is.
const maxLine = 16 << 20

// eventWriter takes dbt's standard output, and writes the log that dbt would have as text.
type eventWriter struct {
	log     io.Writer
	observe func(*event) bool
	partial []byte
}

func (w *eventWriter) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		w.partial = append(w.partial, line...)
		if line[len(line)-1] == '\n' || len(w.partial) > maxLine {
			w.flush()
		}
	}
	return len(p), nil
}

func (w *eventWriter) flush() {
	if len(w.partial) == 0 {
		return
	}
	var e event
	_ = json.Unmarshal(w.partial, &e) // a field of another type in some event leaves the others read
	text := string(w.partial)
	if e.Info.Name != "" {
		text = e.Info.At.UTC().Format(time.TimeOnly) + "  " + e.Info.Message + "\n"
	} else {
		e.Info.Message = text
	}
	if w.observe(&e) {
		_, _ = io.WriteString(w.log, text) // a log takes everything
	}
	w.partial = w.partial[:0]
}
