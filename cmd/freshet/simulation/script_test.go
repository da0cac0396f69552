package simulation

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

// step is one line of a script: a verb from the table of actions, and its arguments. A step whose subject does not exist
// does nothing, so that any line can be left out while a script is shrunk.
type step struct {
	Verb string `json:"-"`

	Document *document `json:"document,omitempty"`
	Dag      string    `json:"dag,omitempty"`
	Run      int       `json:"run,omitempty"` // counts the DAG's runs from 0, as they were made; past the end is the newest
	Task     string    `json:"task,omitempty"`
	Item     *int      `json:"item,omitempty"`
	Dataset  string    `json:"dataset,omitempty"`
	As       string    `json:"as,omitempty"` // a state, an outcome, or which runs to redo

	Schedule  string    `json:"schedule,omitempty"`
	Timezone  string    `json:"timezone,omitempty"`
	SkipDates []string  `json:"skip_dates,omitempty"`
	At        time.Time `json:"at,omitzero"`
	For       duration  `json:"for,omitempty"`
	Conf      int       `json:"conf,omitempty"`

	Downstream bool `json:"downstream,omitempty"`
	Across     bool `json:"across,omitempty"`
	FailedOnly bool `json:"failed_only,omitempty"`
	Latest     bool `json:"latest,omitempty"`   // of clear: onto the latest version
	Kill       bool `json:"kill,omitempty"`     // the runner dies with the server
	Stepwise   bool `json:"stepwise,omitempty"` // of begin: every clear, mark and cancel is carried out as a large one is, an instance at a time

	// The scheduler catches up after each step, unless the next is to come first.
	Hurry bool `json:"hurry,omitempty"`
	// The step comes between the read and the write of the scheduler's next pass.
	Race bool `json:"race,omitempty"`
}

var (
	plainWord   = regexp.MustCompile(`"([a-zA-Z][\w/]*|-?\d+[hms]\w*)"`)
	punctuation = strings.NewReplacer(",\n", ", ", "\n", "")
)

// String writes the arguments as YAML on one line.
func (s step) String() string {
	arguments, err := json.MarshalIndent(s, "", "")
	if err != nil {
		panic(err)
	}
	return strings.TrimSuffix(s.Verb+" "+plainWord.ReplaceAllString(punctuation.Replace(string(arguments)), "$1"), " {}")
}

// parseScript reads steps, and passes over blank lines and comments.
func parseScript(text string) (steps []step, _ error) {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		s, err := parseStep(line)
		if err != nil {
			return nil, fmt.Errorf("read the step %q: %w", line, err)
		}
		steps = append(steps, s)
	}
	return steps, nil
}

func parseStep(line string) (step, error) {
	verb, arguments, _ := strings.Cut(line, " ")
	s := step{Verb: verb}
	if actions[verb] == nil {
		return s, fmt.Errorf("there is no verb %q", verb)
	}
	var values map[string]any
	if err := yaml.Unmarshal([]byte(arguments), &values); err != nil {
		return s, err
	}
	encoded, err := json.Marshal(values)
	if err != nil {
		return s, err
	}
	decoder := json.NewDecoder(strings.NewReader(string(encoded)))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&s)
	return s, err
}

// outcome is what came of playing a script.
type outcome struct {
	steps   []step
	notes   [][]string // what happened in each step
	failure *violation
}

// transcript is the script, with what happened as comments.
func (o outcome) transcript() string {
	var text strings.Builder
	for i, s := range o.steps {
		fmt.Fprintln(&text, s)
		for _, note := range o.notes[i] {
			fmt.Fprintln(&text, "    #", note)
		}
	}
	return text.String()
}
