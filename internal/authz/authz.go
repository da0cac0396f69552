// Package authz says who is calling and what they may do.
package authz

import (
	"context"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
)

// Permission is a kind of thing that a caller may do.
type Permission string

// The permissions.
const (
	View     Permission = "view"
	Operate  Permission = "operate"  // trigger, clear, mark, pause, backfill
	Author   Permission = "author"   // register and delete DAGs, which means running code
	Report   Permission = "report"   // dataset updates, lineage events, external tasks
	Run      Permission = "run"      // claim and report tries
	Schedule Permission = "schedule" // the scheduler's mutations
	Admin    Permission = "admin"
)

// Roles gives each role's permissions.
var Roles = map[string][]Permission{
	"VIEWER":   {View},
	"OPERATOR": {View, Operate},
	"AUTHOR":   {View, Operate, Author},
	"RUNNER":   {Run},
	"REPORTER": {Report},
	"ADMIN":    {View, Operate, Author, Report, Run, Schedule, Admin},
}

// Everything is the pattern that matches all DAGs.
const Everything = "*"

// Principal is a caller.
type Principal struct {
	Name   string
	Grants []api.Grant
	Try    api.TryRef // set for a task's own token, which has no grants

	User      string          // whose session or API token it is; empty if no user's
	UserID    int             // set for a person who has signed in, and not for their API tokens
	ExpiresAt *time.Time      // of its token or session
	Ended     <-chan struct{} // closes when its token, or this reading of its grants, is no longer good; nil for never
}

// HasEnded reports whether the principal must authenticate again.
func (p *Principal) HasEnded() bool {
	select {
	case <-p.Ended:
		return true
	default:
		return false
	}
}

// Root returns a principal that may do everything.
func Root(name string) *Principal {
	return &Principal{Name: name, Grants: []api.Grant{{Role: "ADMIN", Dags: Everything}}}
}

type contextKey struct{}

// With returns a context in which p is the caller.
func With(ctx context.Context, p *Principal) context.Context {
	return context.WithValue(ctx, contextKey{}, p)
}

// Caller returns who is calling. Without a principal in the context, it is one that may do nothing.
func Caller(ctx context.Context) *Principal {
	if p, ok := ctx.Value(contextKey{}).(*Principal); ok {
		return p
	}
	return &Principal{Name: "a caller with no token"}
}

// Patterns lists the DAG patterns over which the principal has a permission.
func (p *Principal) Patterns(permission Permission) []string {
	var patterns []string
	for _, grant := range p.Grants {
		if slices.Contains(Roles[grant.Role], permission) {
			patterns = append(patterns, grant.Dags)
		}
	}
	return patterns
}

// Can reports whether the principal has a permission over a DAG or, given Everything, over all DAGs.
func (p *Principal) Can(permission Permission, dagName string) bool {
	return slices.ContainsFunc(p.Grants, func(grant api.Grant) bool {
		return slices.Contains(Roles[grant.Role], permission) && Matches(grant.Dags, dagName)
	})
}

// CanSome reports whether the principal has a permission over any DAG.
func (p *Principal) CanSome(permission Permission) bool {
	return slices.ContainsFunc(p.Grants, func(grant api.Grant) bool { return slices.Contains(Roles[grant.Role], permission) })
}

// CanAll reports whether the principal has a permission over every DAG that the patterns could match.
// A pattern is tried as if it were a name: only a * can match its *, so what matches it matches all that it does.
func (p *Principal) CanAll(permission Permission, patterns []string) bool {
	return !slices.ContainsFunc(patterns, func(pattern string) bool { return !p.Can(permission, pattern) })
}

// Covers reports whether the principal may do all that a grant allows.
func (p *Principal) Covers(grant api.Grant) bool {
	return !slices.ContainsFunc(Roles[grant.Role], func(permission Permission) bool { return !p.Can(permission, grant.Dags) })
}

// Require refuses a caller that lacks a permission over a DAG or, given Everything, over all DAGs.
func Require(ctx context.Context, permission Permission, dagName string) error {
	p := Caller(ctx)
	switch {
	case p.Can(permission, dagName):
		return nil
	case dagName == Everything:
		return api.Errorf(api.Forbidden, "%s lacks the %s permission for all DAGs", p.Name, permission)
	case !p.Can(View, dagName): // its name may have come from an ID
		return api.Errorf(api.Forbidden, "%s lacks the %s permission for that DAG", p.Name, permission)
	}
	return api.Errorf(api.Forbidden, "%s lacks the %s permission for DAG %q", p.Name, permission, dagName)
}

// RequireSome refuses a caller that has a permission over no DAG at all.
func RequireSome(ctx context.Context, permission Permission) error {
	if p := Caller(ctx); !p.CanSome(permission) {
		return api.Errorf(api.Forbidden, "%s lacks the %s permission", p.Name, permission)
	}
	return nil
}

// RequireLineageReporter refuses a caller that may not send OpenLineage events. An event can update any dataset, so the right
// cannot be confined to some DAGs. A running task has it, as its DAG could name any dataset as an outlet.
func RequireLineageReporter(ctx context.Context) error {
	if Caller(ctx).Try != (api.TryRef{}) {
		return nil
	}
	return Require(ctx, Report, Everything)
}
