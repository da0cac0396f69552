package emailaction

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/freshet-dev/freshet/internal/api"
)

var occasions = map[string]string{
	"on_success": "succeeded", "on_failure": "failed", "on_retry": "failed, and will be tried again", "on_sla_miss": "missed a deadline",
}

// DefaultText words the email of a callback that has no subject or no body of its own. It is empty for a task.
func DefaultText(work *api.Work) (subject, body string) {
	if work.Callback == "" {
		return "", ""
	}
	who := work.DagName
	if work.Task.Name != "" {
		who += "/" + work.Task.Name
	}
	if work.MapIndex >= 0 {
		who += fmt.Sprintf("[%d]", work.MapIndex)
	}
	subject = who + " " + occasions[work.Callback]
	var text strings.Builder
	fmt.Fprintf(&text, "%s.\n\n", subject)
	for _, line := range [][2]string{{"Error", work.Error}, {"Run", work.RunName}, {"Owner", cmp.Or(work.Task.Owner, work.DagOwner)}, {"Link", work.LogURL}} {
		if line[1] != "" {
			fmt.Fprintf(&text, "%s: %s\n", line[0], line[1])
		}
	}
	return subject, text.String()
}
