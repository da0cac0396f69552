package authz

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/freshet-dev/freshet/internal/api"
)

// HiddenReason stands in for a sentence about a DAG that its reader may not view.
const HiddenReason = "the reason lies in a DAG that you may not view"

// sentences are all the ways in which a stored error, or the message of an event, speaks of a DAG other than its own.
// They are recognised when they are read, because who may see them differs by reader and changes with their grants, and
// because that needs nothing of the other DAG, which may have been deleted. So a new wording must be added here, and an old
// one must stay for as long as a database may hold it. Each takes in all that it tells of that DAG's runs and tasks.
var sentences = []string{
	`task <task> is [A-Z_]+ in run <run> of <dag>`,
	`(?:task <task> in )?run <run> of <dag> was cleared, and .*`,
	`run <run> of <dag> (?:is [A-Z_]+(?:, but a task in it failed)?|has no task or group <task>)`,
	`it started run <run> of <dag>`,
	`the run of <dag> that it started has been deleted`,
	`it needs more than \d+ runs of <dag>`,
	`the schedule of <dag> has no interval for .*`,
	`no run of <dag> covers .*`,
	`<dag> has no run (?:for|with logical date) .*`,
	`DAG "?<dag>"? (?:is not registered|has no task or group <task>|is not active, .*|is track_only: .*|refused the conf: (?s:.*))`,
}

var sentence = sync.OnceValue(func() *regexp.Regexp {
	const name = `[\pL\pN\pM_.-]+`
	// A run that was reported from elsewhere may have spaces in its name. ": " is what parts a sentence from its preface.
	parts := strings.NewReplacer("<dag>", "("+name+")", "<task>", name, "<run>", `(?:[^:\n]|:\S)+?`)
	return regexp.MustCompile(parts.Replace(strings.Join(sentences, "|")))
})

// HideDags replaces each sentence of an error or a message that is about a DAG which is not visible.
func HideDags(text string, visible func(dagName string) bool) string {
	if !strings.Contains(text, "run") && !strings.Contains(text, "DAG") && !strings.Contains(text, "schedule") {
		return text
	}
	return sentence().ReplaceAllStringFunc(text, func(found string) string {
		for _, dagName := range sentence().FindStringSubmatch(found)[1:] {
			if dagName != "" && !visible(dagName) {
				return HiddenReason
			}
		}
		return found
	})
}

// Hide returns an error or a message as the principal may read it.
func (p *Principal) Hide(text string) string {
	if text == "" || p.Can(View, Everything) {
		return text
	}
	return HideDags(text, func(dagName string) bool { return p.Can(View, dagName) })
}

// HideInEvent returns an event as it is told to one who may view only some DAGs. Events are shared, so it copies one that differs.
// Of the readers of a column it leaves out the outside jobs too, since any may be the work of a hidden task.
func HideInEvent(e *api.Event, visible func(dagName string) bool) *api.Event {
	if e.Detail != nil && e.Detail.Columns != nil {
		shown := *e
		shown.Detail = new(*e.Detail)
		shown.SetReaders(slices.DeleteFunc(slices.Clone(e.Detail.Columns.Uses), func(use string) bool {
			dagName, _, _ := strings.Cut(use, "/")
			return !visible(dagName)
		}))
		return &shown
	}
	if message := HideDags(e.Message, visible); message != e.Message {
		e = new(*e)
		e.Message = message
	}
	return e
}
