package graph

import (
	"context"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/token"
	"github.com/freshet-dev/freshet/graph/model"
	"github.com/freshet-dev/freshet/internal/access"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/settings"
)

// pageByName picks a page of a table that has names.
func pageByName(first int, after, search *string) func(*sql.Selector) {
	return func(s *sql.Selector) {
		if after != nil {
			s.Where(sql.GT(s.C("name"), commit.Storable(*after)))
		}
		if given(search) != "" {
			s.Where(sql.ContainsFold(s.C("name"), commit.Storable(*search)))
		}
		s.OrderBy(s.C("name")).Limit(first)
	}
}

func showCaller(caller *authz.Principal) *model.Me {
	return &model.Me{
		Name: caller.Name, Grants: pointers(caller.Grants), ExpiresAt: caller.ExpiresAt,
		CanView: caller.CanSome(authz.View), CanViewAll: caller.Can(authz.View, authz.Everything),
		CanOperate: caller.CanSome(authz.Operate), CanAuthor: caller.CanSome(authz.Author),
		CanReport: caller.Can(authz.Report, authz.Everything) || caller.Can(authz.Operate, authz.Everything),
		CanAdmin:  caller.Can(authz.Admin, authz.Everything), CanCreateTokens: access.MayCreateTokens(caller),
	}
}

func (r *Resolver) tokenByID(ctx context.Context, id int) (*ent.Token, error) {
	return r.db.Token.Query().Where(token.ID(id)).WithUser().Only(ctx)
}

func connectionChange(input *model.ConnectionInput) *settings.ConnectionChange {
	if input == nil {
		return nil
	}
	return &settings.ConnectionChange{URI: input.URI, Type: input.Type, Host: input.Host, Port: input.Port, Login: input.Login, Password: input.Password,
		Schema: input.Schema, Extra: input.Extra, Listing: settings.Listing{Description: input.Description, Dags: input.Dags}}
}
