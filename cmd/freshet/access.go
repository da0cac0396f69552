package main

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

func init() { commands = append(commands, usersCommand, tokensCommand, whoamiCommand, auditCommand) }

const grantHelp = "A GRANT is ROLE, or ROLE:PATTERN for the DAGs whose names match. The roles are viewer, operator, author, runner, reporter and admin."

func readGrants(texts []string) (grants []client.GrantInput, _ error) {
	for _, text := range texts {
		name, pattern, limited := strings.Cut(text, ":")
		role, err := readEnum("a role", name, client.AllRole...)
		if err != nil {
			return nil, err
		} else if limited && pattern == "" { // an unset shell variable must not grant everything
			return nil, misusef("%s has no pattern after its colon", text)
		}
		grants = append(grants, client.GrantInput{Role: role, Dags: cmp.Or(pattern, "*")})
	}
	return grants, nil
}

func writeGrants(grants []client.Grant) string {
	var texts []string
	for _, grant := range grants {
		texts = append(texts, strings.ToLower(string(grant.Role))+when(grant.Dags != "*", ":"+grant.Dags))
	}
	return strings.Join(texts, " ")
}

// reveal prints a new secret alone on standard output, so that a script can take it.
func (s *session) reveal(value any, secret, remark string) error {
	return s.show(value, func() {
		s.aside.Sayf("%s", remark)
		s.out.Sayf("%s", secret)
	})
}

func usersCommand() *cobra.Command {
	cmd := online(newCommand("users", "List, set, sign in and delete users", "users", "users set dev@example.com viewer"), func(s *session, _ []string) error {
		users, err := keyedPages(s, (*client.User).GetName, func(size int, after *string) ([]client.User, error) {
			answer, err := client.ListUsers(s.ctx, s.api, size, after)
			return answer.Users, err
		})
		if err != nil {
			return err
		}
		return list(s, "users", "USER,STATUS,ADDED,GRANTS", users, func(u client.User) ui.Row {
			return ui.Row{u.Name, when(u.Disabled, "disabled"), ui.Moment(&u.CreatedAt), writeGrants(u.Grants)}
		})
	})
	cmd.Aliases = []string{"user"}

	set := newCommand("set NAME [GRANT...]", "Add or change a user", "users set dev@example.com viewer 'author:sales_*'", "users set dev@example.com --disabled")
	set.Long = "Adds or changes a user. The grants, if any are given, replace those that the user had.\n" + grantHelp
	disabled := set.Flags().Bool("disabled", false, "keep them out; --disabled=false lets them in again")
	online(set, func(s *session, args []string) error {
		grants, err := readGrants(args[1:])
		if err != nil {
			return err
		}
		answer, err := client.SetUser(s.ctx, s.api, args[0], grants, given(s, "disabled", disabled))
		if err != nil {
			return err
		}
		user := answer.SetUser
		return s.done(user, "Set user %s%s: %s.", user.Name, when(user.Disabled, " (disabled)"), cmp.Or(writeGrants(user.Grants), "no grants"))
	})

	link := newCommand("link NAME", "Print a link that signs a user in once", "users link dev@example.com")
	expires := link.Flags().String("expires", "", "a duration or a date, within a week (default 1d)")
	online(link, func(s *session, args []string) error {
		end, err := readExpiry(*expires)
		if err != nil {
			return err
		}
		answer, err := client.CreateSignInLink(s.ctx, s.api, args[0], end)
		if err != nil {
			return err
		}
		made := answer.CreateSignInLink
		return s.reveal(made, made.Url, "This signs "+args[0]+" in once, until "+ui.Moment(&made.ExpiresAt)+".")
	})
	return parent(cmd, set, link, online(newCommand("delete NAME", "Delete a user, with their tokens and sessions", "users delete dev@example.com"), func(s *session, args []string) error {
		answer, err := client.DeleteUser(s.ctx, s.api, args[0])
		return s.deleted("user", args[0], answer.DeleteUser, err)
	}))
}

func (s *session) listTokens(ended bool) ([]client.Token, error) {
	return keyedPages(s, (*client.Token).GetId, func(size int, after *string) ([]client.Token, error) {
		answer, err := client.ListTokens(s.ctx, s.api, ended, size, after)
		return answer.Tokens, err
	})
}

func tokensCommand() *cobra.Command {
	cmd := newCommand("tokens", "List, make and revoke API tokens", "tokens", "tokens create ci author")
	cmd.Aliases = []string{"token"}
	all := cmd.Flags().Bool("all", false, "also those that have expired or been revoked")
	online(cmd, func(s *session, _ []string) error {
		tokens, err := s.listTokens(*all)
		if err != nil {
			return err
		}
		return list(s, "tokens", "ID,NAME,USER,MADE BY,EXPIRES,REVOKED,GRANTS", tokens, func(t client.Token) ui.Row {
			return ui.Row{t.Id, t.Name, orZero(t.Owner), t.CreatedBy, ui.Moment(t.ExpiresAt), ui.Moment(t.RevokedAt), cmp.Or(writeGrants(t.Grants), "its user's")}
		})
	})

	create := newCommand("create NAME [GRANT...]", "Make an API token, and print it", "tokens create gpu-runners runner --expires 365d", "tokens create deploy 'author:sales_*'")
	create.Long = "Makes an API token, and prints it this once. With no grants it may do what its user may.\n" + grantHelp
	expires := create.Flags().String("expires", "", "a duration or a date (default 90d)")
	online(create, func(s *session, args []string) error {
		grants, badGrant := readGrants(args[1:])
		end, badEnd := readExpiry(*expires)
		if err := errors.Join(badGrant, badEnd); err != nil {
			return err
		}
		answer, err := client.CreateToken(s.ctx, s.api, args[0], grants, end)
		if err != nil {
			return err
		}
		made := answer.CreateToken
		return s.reveal(made, made.Secret, "Made token "+args[0]+", which works until "+ui.Moment(made.Token.ExpiresAt)+". It is shown only this once.")
	})
	return parent(cmd, create, online(newCommand("revoke TOKEN", "End a token at once, by its name or its ID", "tokens revoke deploy"), revokeToken))
}

func revokeToken(s *session, args []string) error {
	tokens, err := s.listTokens(false)
	tokens = slices.DeleteFunc(tokens, func(t client.Token) bool { return t.Id != args[0] && t.Name != args[0] })
	switch {
	case err != nil:
		return err
	case len(tokens) == 0:
		return missingf("no working token has that name or ID: freshet tokens lists them") // the argument may be the token itself
	case len(tokens) > 1:
		return misusef("%d tokens are named %q: give the ID that freshet tokens shows", len(tokens), args[0])
	}
	answer, err := client.RevokeToken(s.ctx, s.api, tokens[0].Id)
	if err != nil {
		return err
	}
	return s.done(answer.RevokeToken, "Revoked token %s.", tokens[0].Name)
}

func whoamiCommand() *cobra.Command {
	return online(newCommand("whoami", "Say which server commands reach, and as whom", "whoami"), func(s *session, _ []string) error {
		answer, err := client.GetMe(s.ctx, s.api)
		if err != nil {
			return err
		}
		me := answer.Me
		return s.done(map[string]any{"server": s.api.URL(), "version": answer.Version, "name": me.Name, "grants": me.Grants, "expiresAt": me.ExpiresAt},
			"%s (%s) at %s, which runs Freshet %s", me.Name, cmp.Or(writeGrants(me.Grants), "no grants"), s.api.URL(), answer.Version)
	})
}

func auditCommand() *cobra.Command {
	cmd := newCommand("audit [DAG]", "List who changed what, the latest first", "audit", "audit hello --actor dev@example.com")
	actor, limit := cmd.Flags().String("actor", "", "only what this user or token did"), limitFlag(cmd, 50)
	return online(cmd, func(s *session, args []string) error {
		if strings.Contains(arg(args, 0), "*") { // any other name may be that of a DAG which has been deleted
			return misusef("audit takes one DAG's name, and no pattern: leave it out for all")
		}
		type entry = *client.ListAuditLogAuditLogAuditEntryConnectionEdgesAuditEntryEdgeNodeAuditEntry
		entries, err := pages(s, *limit, func(size int, before *string) ([]entry, client.Page, error) {
			answer, err := client.ListAuditLog(s.ctx, s.api, optional(arg(args, 0)), optional(*actor), size, before)
			slices.Reverse(answer.AuditLog.Edges)
			page := answer.AuditLog.PageInfo
			return nodes(answer.AuditLog.Edges), client.Page{HasNextPage: page.HasPreviousPage, EndCursor: page.StartCursor}, err
		})
		if err != nil {
			return err
		}
		return list(s, "such entries", "AT,WHO,DID,DAG,TO", entries, func(e entry) ui.Row { return ui.Row{ui.Moment(&e.At), e.Actor, e.Action, e.DagName, e.Subject} })
	})
}
