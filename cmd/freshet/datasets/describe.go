package datasets

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/checking"
	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

func showCommand() *cobra.Command {
	cmd := cli.NewCommand("show URI", "Show a dataset's description, its columns and their history", "dataset show postgres://db/shop/public/orders")
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		found, err := client.GetDataset(s.Ctx, s.API, args[0])
		if err != nil {
			return err
		} else if found.Dataset == nil {
			return api.Errorf(api.NotFound, "there is no dataset %s", args[0])
		}
		return s.Show(found.Dataset, func() { showDataset(s.Out, found.Dataset) })
	})
}

func showDataset(out *ui.Screen, d *client.DatasetDescription) {
	out.Sayf("%s  %s", ui.Bold(d.Uri), ui.State(stateOf(&d.Dataset)))
	fact := func(name, value string) {
		if value != "" {
			out.Sayf("%s %s", ui.Faint(fmt.Sprintf("%-12s", name)), value)
		}
	}
	fact("Description", d.Description)
	fact("Owner", d.Owner)
	fact("Tags", strings.Join(d.Tags, ", "))
	fact("Aliases", strings.Join(d.Aliases, ", "))
	if last := d.LastUpdate; last != nil {
		fact("Updated", ui.Moment(&last.At)+", for "+ui.Span(last.DataIntervalStart, last.DataIntervalEnd, time.UTC)+" UTC")
	} else {
		fact("Updated", "never")
	}
	for _, p := range d.Freshness {
		fact("Promise", p.Promise+cli.TextIf(p.DagName != "", ", by "+p.DagName)+cli.TextIf(!p.Fresh, ": late since "+ui.Moment(p.Due)))
	}
	if d.DocMd != "" {
		out.Sayf("")
		out.Indent("", d.DocMd)
	}
	checking.Table(out, d.Checks)
	if len(d.Columns) > 0 {
		out.Sayf("")
		ui.Table(out, "COLUMN,TYPE,TAGS,DESCRIPTION", d.Columns, func(c client.DatasetDescriptionColumnsColumn) ui.Row {
			return ui.Row{c.Name, c.Type, strings.Join(c.Tags, ", "), c.Description}
		})
	}
	if len(d.Schemas) > 1 {
		out.Sayf("")
		ui.Table(out, "CHANGED,ADDED,REMOVED,RETYPED", d.Schemas[1:], func(c client.DatasetDescriptionSchemasSchemaChange) ui.Row {
			var retyped []string
			for _, column := range c.Retyped {
				retyped = append(retyped, fmt.Sprintf("%s from %s to %s", column.Name, column.From, column.To))
			}
			return ui.Row{ui.Moment(&c.At), strings.Join(c.Added, ", "), strings.Join(c.Removed, ", "), strings.Join(retyped, ", ")}
		})
	}
}

func describeCommand() *cobra.Command {
	cmd := cli.NewCommand("describe URI", "Change a dataset's description, owner, tags or aliases",
		"dataset describe s3://lake/orders --owner sales --tags gold,daily", "dataset describe s3://lake/orders --delete")
	cmd.Long = "Changes the keys of a dataset's document that you give, and keeps the others. An empty value removes its key.\n" +
		"For columns and freshness, write the document in a file and use apply."
	flags := cmd.Flags()
	values := map[string]any{
		"description": flags.String("description", "", "what it holds"),
		"owner":       flags.String("owner", "", "who answers for it"),
		"tags":        flags.StringSlice("tags", nil, "all of its tags"),
		"aliases":     flags.StringSlice("aliases", nil, "all of its other URIs"),
	}
	remove := flags.Bool("delete", false, "delete the whole document")
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		maps.DeleteFunc(values, func(key string, _ any) bool { return !flags.Changed(key) })
		if *remove == (len(values) > 0) {
			return cli.Usagef("give either --delete, or some of --description, --owner, --tags and --aliases")
		} else if *remove {
			answer, err := client.DeleteDatasetDescription(s.Ctx, s.API, args[0])
			if err != nil {
				return err
			}
			return s.Done(answer.DeleteDatasetDescription, "Deleted the description of %s.", args[0])
		}
		document, err := documentOf(s, args[0])
		if err != nil {
			return err
		}
		for key, value := range values {
			document[key] = jsontext.Must(value)
			if text := string(document[key]); text == `""` || text == "[]" {
				delete(document, key)
			}
		}
		answer, err := client.ApplyDags(s.Ctx, s.API, []client.DagSourceInput{{Source: string(jsontext.Must(document))}}, false)
		if err != nil {
			return err
		}
		return s.Done(answer.ApplyDagFiles.Datasets[0], "Described %s.", answer.ApplyDagFiles.Datasets[0].Uri)
	})
}

// documentOf returns the document that describes a dataset: that of the URI itself, or else the one that wins, or else a new one.
func documentOf(s *cli.Session, uri string) (map[string]json.RawMessage, error) {
	document := map[string]json.RawMessage{"dataset": jsontext.Must(uri)}
	found, err := client.GetDataset(s.Ctx, s.API, uri)
	if err != nil || found.Dataset == nil || len(found.Dataset.Documents) == 0 {
		return document, err
	}
	uri, _ = dataseturi.Normalize(uri) // the server has accepted it
	stored := found.Dataset.Documents
	own := slices.IndexFunc(stored, func(d client.DatasetDescriptionDocumentsDatasetDocument) bool { return d.Uri == uri })
	return document, json.Unmarshal([]byte(stored[max(own, 0)].Source), &document)
}

func unaliasCommand() *cobra.Command {
	cmd := cli.NewCommand("unalias URI", "Split off a URI that OpenLineage's symlinks have joined to others", "dataset unalias s3://lake/tmp/orders")
	cmd.Long = "Makes the URI a dataset of its own again, with the updates that were recorded under it. A later event may join it again.\n" +
		"An alias that a document declares is removed there."
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		answer, err := client.RemoveDatasetAlias(s.Ctx, s.API, args[0])
		if err != nil {
			return err
		}
		return s.Done(answer.RemoveDatasetAlias, "%s is a dataset of its own again.", answer.RemoveDatasetAlias.Uri)
	})
}
