package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

// diffFormat is the value of apply's --diff: empty, text or markdown.
type diffFormat string

func diffFlag(cmd *cobra.Command) *diffFormat {
	format := cmd.Flags().String("diff", "", "with --dry-run, show what would change and what lies downstream; --diff=markdown suits a pull request")
	cmd.Flags().Lookup("diff").NoOptDefVal = "text"
	cli.CompleteFlag(cmd, "diff", "text|markdown")
	return (*diffFormat)(format)
}

func (f diffFormat) check(dryRun bool) error {
	if f != "" && f != "text" && f != "markdown" {
		return cli.Usagef("--diff must be text or markdown, not %q", f)
	} else if f != "" && !dryRun {
		return cli.Usagef("--diff shows what would change, so it needs --dry-run")
	}
	return nil
}

// show prints how some sources differ from what is registered. dryRun is the outcome of their dry run.
func (f diffFormat) show(s *cli.Session, sources []client.DagSourceInput, dryRun client.Registration) error {
	answer, err := client.DiffDags(s.Ctx, s.API, sources)
	if err != nil {
		return err
	}
	diff, warnings := answer.DiffDags, dryRun.Warnings
	described := namedList{title: "Datasets whose documents would change", names: []string{}}
	for _, one := range dryRun.Datasets {
		if one.Effect != client.EffectUnchanged {
			described.names = append(described.names, one.Uri)
		}
	}
	lists, summary := downstreamLists(diff), diffSummary(diff, len(described.names))
	if len(described.names) > 0 {
		lists = append(lists, described)
	}
	return s.Show(map[string]any{"diff": diff, "describedDatasets": described.names, "warnings": warnings}, func() {
		if f == "markdown" {
			s.Out.Data(ui.SafeLines(markdownDiff(summary, diff, lists, warnings)))
			return
		}
		for _, d := range diff.Dags {
			s.Out.Sayf("%s %s", ui.Bold(d.Name), ui.Faint(newOrChanged(d)))
			s.Out.Indent("  ", strings.Join(diffLines(d), "\n"))
			s.Out.Sayf("")
		}
		for _, list := range lists {
			s.Out.Sayf("%s: %s", list.title, strings.Join(list.names, ", "))
		}
		s.Warn(warnings)
		s.Out.Sayf("%s", summary)
	})
}

func newOrChanged(d client.DagDiff) string {
	if d.IsNew {
		return "(new)"
	}
	return "(changed)"
}

func diffSummary(diff client.Diff, datasets int) string {
	var counts []string
	if len(diff.Dags) > 0 {
		counts = append(counts, ui.Count(len(diff.Dags), "DAG"))
	}
	if datasets > 0 {
		counts = append(counts, ui.Count(datasets, "dataset"))
	}
	if counts == nil {
		return "No DAG would change."
	}
	return strings.Join(counts, " and ") + " would change." + cli.TextIf(datasets == 0 && len(downstreamLists(diff)) == 0, " That touches nothing downstream.") +
		cli.TextIf(diff.Truncated, " A limit left some of this diff out.")
}

type namedList struct {
	title string
	names []string
}

func downstreamLists(diff client.Diff) []namedList {
	down := diff.Downstream
	return slices.DeleteFunc([]namedList{{"Downstream DAGs", down.Dags}, {"Downstream datasets", down.Datasets}, {"Downstream jobs", down.Jobs},
		{"Their owners", down.Owners}}, func(list namedList) bool { return len(list.names) == 0 })
}

var changeSigns = map[client.ChangeKind]string{client.ChangeKindAdded: "+", client.ChangeKindRemoved: "-", client.ChangeKindChanged: "~"}

// diffLines writes one DAG's changes. Each line starts with its sign, as in a unified diff.
func diffLines(d client.DagDiff) []string {
	lines := settingLines(d.Settings, "")
	for _, task := range d.Tasks {
		lines = append(lines, changeSigns[task.Change]+" task "+task.Name)
		lines = append(lines, settingLines(task.Settings, "  ")...)
	}
	for _, change := range d.Edges {
		edge := change.Edge
		lines = append(lines, fmt.Sprintf("%s edge %s -> %s%s", changeSigns[change.Change], edge.From, edge.To,
			cli.TextIf(slices.Contains(crossings, edge.Kind), " ("+strings.ToLower(string(edge.Kind))+")")))
	}
	return lines
}

// settingLines writes, of a value with several lines, only those from the first that differs to the last.
func settingLines(settings []client.SettingChange, margin string) (lines []string) {
	for _, setting := range settings {
		before, after := slices.Collect(strings.Lines(setting.Before)), slices.Collect(strings.Lines(setting.After))
		label := setting.Name + ": "
		if len(before) > 1 || len(after) > 1 {
			lines, label = append(lines, "~ "+margin+ui.Safe(setting.Name)+":"), "  "
			before, after = withoutCommonEnds(before, after)
		}
		for i, side := range [][]string{before, after} {
			for _, line := range side {
				lines = append(lines, []string{"- ", "+ "}[i]+margin+ui.Safe(label+strings.TrimSuffix(line, "\n")))
			}
		}
	}
	return lines
}

func withoutCommonEnds(a, b []string) ([]string, []string) {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return a, b
}

// markdownDiff keeps all that comes from documents inside code, where it can neither format, link nor mention anyone.
func markdownDiff(summary string, diff client.Diff, lists []namedList, warnings []client.Warning) string {
	parts := []string{"**" + summary + "**"}
	for _, d := range diff.Dags {
		parts = append(parts, "### "+codeSpan(d.Name)+" "+newOrChanged(d), codeBlock("diff", diffLines(d)))
	}
	for _, list := range lists {
		spans := make([]string, len(list.names))
		for i, name := range list.names {
			spans[i] = codeSpan(name)
		}
		parts = append(parts, "**"+list.title+":** "+strings.Join(spans, ", "))
	}
	if len(warnings) > 0 {
		messages := make([]string, len(warnings))
		for i, warning := range warnings {
			messages[i] = warning.Message
		}
		parts = append(parts, "### Warnings", codeBlock("text", messages))
	}
	return strings.Join(parts, "\n\n") + "\n"
}

// fenceFor returns at least some backticks, and more than the text has in a row.
func fenceFor(text string, least int) string {
	if strings.Contains(text, "`") {
		for _, run := range regexp.MustCompile("`+").FindAllString(text, -1) {
			least = max(least, len(run)+1)
		}
	}
	return strings.Repeat("`", least)
}

func codeSpan(text string) string {
	fence := fenceFor(text, 1)
	padding := cli.TextIf(len(fence) > 1, " ")
	return fence + padding + ui.Safe(text) + padding + fence
}

func codeBlock(language string, lines []string) string {
	text := strings.Join(lines, "\n")
	fence := fenceFor(text, 3)
	return fence + language + "\n" + text + "\n" + fence
}
