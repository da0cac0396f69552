package graph

import (
	"context"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/graph/model"
	"github.com/freshet-dev/freshet/graph/transport"
	"github.com/freshet-dev/freshet/internal/access"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/dag/syntax"
)

// subscribe starts a subscription to the events that match and that the caller may see.
// wrap turns an event into the type of the subscription's field.
func subscribe[T any](ctx context.Context, r *Resolver, dags []string, kinds []api.EventKind, after *string, wrap func(*model.Event) T) (<-chan T, error) {
	if err := authz.RequireSome(ctx, authz.View); err != nil {
		return nil, err
	}
	named, err := dagFilter(dags)
	if err != nil {
		return nil, err
	}
	position, err := r.state.Feed.Position(ctx, after)
	if err != nil {
		return nil, err
	}
	caller := authz.Caller(ctx)
	unwanted := func(e *api.Event) bool {
		return dags != nil && !e.Concerns(named) || kinds != nil && !slices.Contains(kinds, e.Kind) || !access.Sees(caller, e)
	}
	visible := func(events []*api.Event) []*api.Event {
		if slices.ContainsFunc(events, unwanted) {
			events = slices.DeleteFunc(slices.Clone(events), unwanted)
		}
		return hideInEvents(caller, events)
	}
	return transport.Subscribe(ctx, r.state.Feed, position, visible, func(e *api.Event) T { return wrap(model.NewEvent(e)) }), nil
}

// dagFilter returns a test for some names and patterns. There may be any number of names, so they are looked up.
func dagFilter(dags []string) (func(dagName string) bool, error) {
	names := map[string]bool{}
	var patterns []string
	for _, one := range dags {
		if strings.ContainsFunc(one, func(r rune) bool { return !syntax.IsNameRune(r) }) {
			patterns = append(patterns, one)
		} else {
			names[one] = true
		}
	}
	return func(dagName string) bool {
		return names[dagName] || dagName != "" && authz.MatchesAny(patterns, dagName)
	}, authz.CheckPatterns(patterns)
}
