package admin

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

func WebhooksCommand() *cobra.Command {
	cmd := cli.WithServer(cli.NewCommand("webhooks", "List, set, retry and delete webhooks", "webhooks", "webhooks set alerts url=- kinds=run_state states=failed"), func(s *cli.Session, _ []string) error {
		answer, err := client.ListWebhooks(s.Ctx, s.API)
		if err != nil {
			return err
		}
		return cli.List(s, "webhooks", "WEBHOOK,TO,STATE,KINDS,STATES,DAGS,DATASETS,DELIVERED,BACKLOG,ERROR", answer.Webhooks, func(w client.Webhook) ui.Row {
			failing := w.Delivery.Failures > 0
			return ui.Row{w.Name, w.Origin, ui.State(cmp.Or(cli.TextIf(w.Paused, "paused"), cli.TextIf(failing, "failing"), "ok")), cli.JoinEnum(w.Kinds, ","), cli.JoinEnum(w.States, ","),
				strings.Join(w.Dags, ","), strings.Join(w.Datasets, ","), w.Delivery.Delivered, w.Delivery.Backlog, cli.TextIf(failing, w.Delivery.LastError)}
		})
	})
	cmd.Aliases = []string{"webhook"}

	retry := cli.NewCommand("retry NAME", "Try a failing webhook again now", "webhooks retry alerts", "webhooks retry alerts --skip")
	skip := retry.Flags().Bool("skip", false, "give up the event that is failing")
	after := retry.Flags().String("rewind", "", "go on after this cursor instead")
	cli.WithServer(retry, func(s *cli.Session, args []string) error {
		answer, err := client.RetryWebhook(s.Ctx, s.API, args[0], *skip, cli.NilIfZero(*after))
		if err != nil {
			return err
		}
		return s.Done(answer.RetryWebhook, "Webhook %s goes on after cursor %s.", args[0], answer.RetryWebhook.Delivery.Cursor)
	})
	return cli.Parent(cmd, webhookSetCommand(), retry, cli.WithServer(cli.NewCommand("delete NAME", "Delete a webhook", "webhooks delete alerts"), func(s *cli.Session, args []string) error {
		answer, err := client.DeleteWebhook(s.Ctx, s.API, args[0])
		return s.Deleted("webhook", args[0], answer.DeleteWebhook, err)
	}))
}

func webhookSetCommand() *cobra.Command {
	cmd := cli.NewCommand("set NAME [KEY=VALUE...]", "Make or change a webhook", "webhooks set alerts url=https://example.com/hook kinds=run_state states=failed", "webhooks set alerts paused=true")
	cmd.Long = "Makes or changes a webhook. What is left out stays as it is. The keys are url, secret (made and printed once if there is\n" +
		"none), paused, and the filters kinds, states, dags and datasets, which are lists with commas and empty for all.\n" + settingsHelp
	fromEnv := settingsFlag(cmd)
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		set, err := readSettings(s, args[1:], *fromEnv, "url", "secret", "paused", "kinds", "states", "dags", "datasets")
		if err != nil {
			return err
		}
		input := client.WebhookInput{Name: args[0], Url: set.text("url"), Secret: set.text("secret"), States: set.list("states"), Dags: set.list("dags"), Datasets: set.list("datasets")}
		for i, state := range input.States {
			input.States[i] = strings.ToUpper(state)
		}
		if input.Kinds, err = cli.ReadEnums("each of kinds", set.list("kinds"), client.AllEventKind); err != nil {
			return err
		}
		if text := set.text("paused"); text != nil {
			paused, err := strconv.ParseBool(*text)
			if err != nil {
				return cli.Usagef("paused must be true or false")
			}
			input.Paused = &paused
		}
		answer, err := client.SetWebhook(s.Ctx, s.API, input)
		if err != nil {
			return err
		} else if secret := answer.SetWebhook.Secret; secret != nil {
			return reveal(s, answer.SetWebhook, *secret, "Made webhook "+args[0]+". Its signing secret is shown only this once.")
		}
		return s.Done(answer.SetWebhook, "Set webhook %s.", args[0])
	})
}
