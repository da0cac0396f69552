// Package admin holds the commands about a server's settings and access: pools, runners, variables, connections, webhooks,
// users, groups, tokens and the audit log. They only call the API, which checks permissions.
package admin

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

const grantHelp = "A GRANT is ROLE, or ROLE:PATTERN for the DAGs whose names match. The roles are viewer, operator, author, runner, reporter and admin."

func readGrants(texts []string) (grants []client.GrantInput, _ error) {
	for _, text := range texts {
		name, pattern, limited := strings.Cut(text, ":")
		role, err := cli.ReadEnum("a role", name, client.AllRole...)
		if err != nil {
			return nil, err
		} else if limited && pattern == "" { // an unset shell variable must not grant everything
			return nil, cli.Usagef("%s has no pattern after its colon", text)
		}
		grants = append(grants, client.GrantInput{Role: role, Dags: cmp.Or(pattern, "*")})
	}
	return grants, nil
}

func writeGrants(grants []client.Grant) string {
	var texts []string
	for _, grant := range grants {
		texts = append(texts, strings.ToLower(string(grant.Role))+cli.TextIf(grant.Dags != "*", ":"+grant.Dags))
	}
	return strings.Join(texts, " ")
}

// reveal prints a new secret alone on standard output, so that a script can take it.
func reveal(s *cli.Session, value any, secret, remark string) error {
	return s.Show(value, func() {
		s.Stderr.Sayf("%s", remark)
		s.Out.Sayf("%s", secret)
	})
}

func UsersCommand() *cobra.Command {
	cmd := cli.WithServer(cli.NewCommand("users", "List, set, sign in and delete users", "users", "users set dev@example.com viewer"), func(s *cli.Session, _ []string) error {
		users, err := cli.PaginateByKey(s, (*client.User).GetName, func(size int, after *string) ([]client.User, error) {
			answer, err := client.ListUsers(s.Ctx, s.API, size, after)
			return answer.Users, err
		})
		if err != nil {
			return err
		}
		return cli.List(s, "users", "USER,STATUS,ADDED,GRANTS,FROM GROUPS,SUBJECT", users, func(u client.User) ui.Row {
			return ui.Row{u.Name, cli.TextIf(u.Disabled, "disabled"), ui.Moment(&u.CreatedAt), writeGrants(u.Grants), writeGrants(u.GroupGrants), cli.OrZero(u.Account).Subject}
		})
	})
	cmd.Aliases = []string{"user"}

	set := cli.NewCommand("set NAME [GRANT...]", "Add or change a user", "users set dev@example.com viewer 'author:sales_*'", "users set dev@example.com --disabled")
	set.Long = "Adds or changes a user. The grants, if any are given, replace those that the user had.\n" + grantHelp
	disabled := set.Flags().Bool("disabled", false, "keep them out; --disabled=false lets them in again")
	subject := set.Flags().String("subject", "", "the subject of the OIDC account that signs in as them; --subject '' unlinks them")
	cli.WithServer(set, func(s *cli.Session, args []string) error {
		grants, err := readGrants(args[1:])
		if err != nil {
			return err
		}
		answer, err := client.SetUser(s.Ctx, s.API, args[0], grants, cli.IfGiven(s, "disabled", disabled), cli.IfGiven(s, "subject", subject))
		if err != nil {
			return err
		}
		user := answer.SetUser
		return s.Done(user, "Set user %s%s: %s.", user.Name, cli.TextIf(user.Disabled, " (disabled)"), cmp.Or(writeGrants(user.Grants), "no grants"))
	})

	link := cli.NewCommand("link NAME", "Print a link that signs a user in once", "users link dev@example.com")
	expires := link.Flags().String("expires", "", "a duration or a date, within a week (default 1d)")
	cli.WithServer(link, func(s *cli.Session, args []string) error {
		end, err := cli.ReadExpiry(*expires)
		if err != nil {
			return err
		}
		answer, err := client.CreateSignInLink(s.Ctx, s.API, args[0], end)
		if err != nil {
			return err
		}
		made := answer.CreateSignInLink
		return reveal(s, made, made.Url, "This signs "+args[0]+" in once, until "+ui.Moment(&made.ExpiresAt)+".")
	})
	return cli.Parent(cmd, set, link, cli.WithServer(cli.NewCommand("delete NAME", "Delete a user, with their tokens and sessions", "users delete dev@example.com"), func(s *cli.Session, args []string) error {
		answer, err := client.DeleteUser(s.Ctx, s.API, args[0])
		return s.Deleted("user", args[0], answer.DeleteUser, err)
	}))
}

func GroupsCommand() *cobra.Command {
	cmd := cli.NewCommand("groups", "List, set and delete the roles of the sign-in provider's groups", "groups", "groups set data-eng author")
	cmd.Aliases = []string{"group"}
	cli.WithServer(cmd, func(s *cli.Session, _ []string) error {
		groups, err := cli.PaginateByKey(s, (*client.UserGroup).GetName, func(size int, after *string) ([]client.UserGroup, error) {
			answer, err := client.ListUserGroups(s.Ctx, s.API, size, after)
			return answer.UserGroups, err
		})
		if err != nil {
			return err
		}
		return cli.List(s, "groups", "GROUP,GRANTS,DESCRIPTION", groups, func(g client.UserGroup) ui.Row {
			return ui.Row{g.Name, writeGrants(g.Grants), g.Description}
		})
	})

	set := cli.NewCommand("set NAME [GRANT...]", "Give roles to a group's members", "groups set data-eng viewer 'author:sales_*'")
	set.Long = "Gives roles to the members of a group, named exactly as the provider's claim has it. The grants, if any are given, replace those that it had.\n" + grantHelp
	description := set.Flags().String("description", "", "who is in it")
	cli.WithServer(set, func(s *cli.Session, args []string) error {
		grants, err := readGrants(args[1:])
		if err != nil {
			return err
		}
		answer, err := client.SetUserGroup(s.Ctx, s.API, args[0], grants, cli.IfGiven(s, "description", description))
		if err != nil {
			return err
		}
		group := answer.SetUserGroup
		return s.Done(group, "Set group %s: %s.", group.Name, writeGrants(group.Grants))
	})
	return cli.Parent(cmd, set, cli.WithServer(cli.NewCommand("delete NAME", "Take a group's roles from its members", "groups delete data-eng"), func(s *cli.Session, args []string) error {
		answer, err := client.DeleteUserGroup(s.Ctx, s.API, args[0])
		return s.Deleted("group", args[0], answer.DeleteUserGroup, err)
	}))
}

func listTokens(s *cli.Session, ended bool) ([]client.Token, error) {
	return cli.PaginateByKey(s, (*client.Token).GetId, func(size int, after *string) ([]client.Token, error) {
		answer, err := client.ListTokens(s.Ctx, s.API, ended, size, after)
		return answer.Tokens, err
	})
}

func TokensCommand() *cobra.Command {
	cmd := cli.NewCommand("tokens", "List, make and revoke API tokens", "tokens", "tokens create ci author")
	cmd.Aliases = []string{"token"}
	all := cmd.Flags().Bool("all", false, "also those that have expired or been revoked")
	cli.WithServer(cmd, func(s *cli.Session, _ []string) error {
		tokens, err := listTokens(s, *all)
		if err != nil {
			return err
		}
		return cli.List(s, "tokens", "ID,NAME,USER,MADE BY,EXPIRES,REVOKED,GRANTS", tokens, func(t client.Token) ui.Row {
			return ui.Row{t.Id, t.Name, cli.OrZero(t.Owner), t.CreatedBy, ui.Moment(t.ExpiresAt), ui.Moment(t.RevokedAt), cmp.Or(writeGrants(t.Grants), "its user's")}
		})
	})

	create := cli.NewCommand("create NAME [GRANT...]", "Make an API token, and print it", "tokens create gpu-runners runner --expires 365d", "tokens create deploy 'author:sales_*'")
	create.Long = "Makes an API token, and prints it this once. With no grants it may do what its user may.\n" + grantHelp
	expires := create.Flags().String("expires", "", "a duration or a date (default 90d)")
	cli.WithServer(create, func(s *cli.Session, args []string) error {
		grants, badGrant := readGrants(args[1:])
		end, badEnd := cli.ReadExpiry(*expires)
		if err := errors.Join(badGrant, badEnd); err != nil {
			return err
		}
		answer, err := client.CreateToken(s.Ctx, s.API, args[0], grants, end)
		if err != nil {
			return err
		}
		made := answer.CreateToken
		return reveal(s, made, made.Secret, "Made token "+args[0]+", which works until "+ui.Moment(made.Token.ExpiresAt)+". It is shown only this once.")
	})
	return cli.Parent(cmd, create, cli.WithServer(cli.NewCommand("revoke TOKEN", "End a token at once, by its name or its ID", "tokens revoke deploy"), revokeToken))
}

func revokeToken(s *cli.Session, args []string) error {
	tokens, err := listTokens(s, false)
	tokens = slices.DeleteFunc(tokens, func(t client.Token) bool { return t.Id != args[0] && t.Name != args[0] })
	switch {
	case err != nil:
		return err
	case len(tokens) == 0:
		return cli.NotFoundf("no working token has that name or ID: freshet tokens lists them") // the argument may be the token itself
	case len(tokens) > 1:
		return cli.Usagef("%d tokens are named %q: give the ID that freshet tokens shows", len(tokens), args[0])
	}
	answer, err := client.RevokeToken(s.Ctx, s.API, tokens[0].Id)
	if err != nil {
		return err
	}
	return s.Done(answer.RevokeToken, "Revoked token %s.", tokens[0].Name)
}

func WhoamiCommand() *cobra.Command {
	return cli.WithServer(cli.NewCommand("whoami", "Say which server commands reach, and as whom", "whoami"), func(s *cli.Session, _ []string) error {
		answer, err := client.GetMe(s.Ctx, s.API)
		if err != nil {
			return err
		}
		me := answer.Me
		return s.Done(map[string]any{"server": s.API.URL(), "version": answer.Version, "name": me.Name, "grants": me.Grants, "expiresAt": me.ExpiresAt},
			"%s (%s) at %s, which runs Freshet %s", me.Name, cmp.Or(writeGrants(me.Grants), "no grants"), s.API.URL(), answer.Version)
	})
}

func AuditCommand() *cobra.Command {
	cmd := cli.NewCommand("audit [DAG]", "List who changed what, the latest first", "audit", "audit hello --actor dev@example.com")
	actor, limit := cmd.Flags().String("actor", "", "only what this user or token did"), cli.LimitFlag(cmd, 50)
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		if strings.Contains(cli.Arg(args, 0), "*") { // any other name may be that of a DAG which has been deleted
			return cli.Usagef("audit takes one DAG's name, and no pattern: leave it out for all")
		}
		type entry = *client.ListAuditLogAuditLogAuditEntryConnectionEdgesAuditEntryEdgeNodeAuditEntry
		entries, err := cli.Paginate(s, *limit, func(size int, before *string) ([]entry, client.Page, error) {
			answer, err := client.ListAuditLog(s.Ctx, s.API, cli.NilIfZero(cli.Arg(args, 0)), cli.NilIfZero(*actor), size, before)
			slices.Reverse(answer.AuditLog.Edges)
			page := answer.AuditLog.PageInfo
			return cli.Nodes(answer.AuditLog.Edges), client.Page{HasNextPage: page.HasPreviousPage, EndCursor: page.StartCursor}, err
		})
		if err != nil {
			return err
		}
		return cli.List(s, "such entries", "AT,WHO,DID,DAG,TO", entries, func(e entry) ui.Row { return ui.Row{ui.Moment(&e.At), e.Actor, e.Action, e.DagName, e.Subject} })
	})
}
