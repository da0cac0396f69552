package dag

import (
	"cmp"
	"maps"
	"slices"

	"github.com/freshet-dev/freshet/internal/dag/syntax"
)

// link is a dependency as written, between tasks or groups.
type link struct {
	from, to *member
	label    string
	place    *syntax.Node
	depth    int // that of the innermost group which holds both ends
}

// resolve finds what a name means inside a group: one of its members, or else one of a group around it.
// It prefers anything to self, so that g.load can have the top level's load upstream.
func (c *compiler) resolve(name string, scope, self *member, place *syntax.Node) *member {
	var found *member
	for group := scope; group != nil && (found == nil || found == self); group = group.parent {
		if m := c.byName[group.prefix+name]; m != nil && m.within(group) {
			found = m
		}
	}
	if found == nil && (name != "" || place.IsScalar()) { // a list in place of a name has been reported
		c.report(place, "there is no task or group named %s%s", syntax.Quote(name), cmp.Or(
			c.suggest(scope.prefix+name, maps.Keys(c.byName)), c.suggest(name, maps.Keys(c.byName))))
	}
	return found
}

func (m *member) within(group *member) bool {
	for m.depth > group.depth {
		m = m.parent
	}
	return m == group
}

func (c *compiler) link(from, to *member, label string, place *syntax.Node) {
	switch {
	case from == nil || to == nil:
	case from == to:
		c.report(place, "%s cannot depend on itself", syntax.Quote(to.fullName))
	case from.within(to) || to.within(from):
		c.report(place, "%s cannot depend on %s, since one is inside the other", syntax.Quote(to.fullName), syntax.Quote(from.fullName))
	default:
		around := from.parent
		for !to.within(around) {
			around = around.parent
		}
		c.links = append(c.links, link{from, to, label, place, around.depth})
	}
}

// gatherLinks resolves every way to write a dependency, in a group and at any depth of it.
func (c *compiler) gatherLinks(group *member) {
	if group.DefaultArgs != nil {
		c.callbackXcoms(group.DefaultArgs.callbacks(), group, group.src.At("default_args"))
	}
	for _, m := range group.children {
		c.upstreamLinks(m)
		if m.expansion != nil {
			c.expand(m)
		}
		if m.task == nil {
			c.gatherLinks(m)
		} else {
			c.xcomLinks(m)
		}
	}
	written := group.src.At("dependencies")
	for i, text := range group.Dependencies {
		if place := written.Item(i); place.IsScalar() {
			c.dependencyLinks(text, group, place)
		}
	}
	c.chainLinks(group)
}

func (c *compiler) upstreamLinks(m *member) {
	written := m.src.At("upstream")
	for i, name := range m.Upstream {
		place := written.Item(i)
		c.link(c.resolve(name, m.parent, m, place), m, m.EdgeLabels[name], place)
	}
	if len(m.EdgeLabels) == 0 {
		return
	}
	upstream := slices.Sorted(slices.Values(m.Upstream))
	for key := range m.src.At("edge_labels").Pairs {
		if _, found := slices.BinarySearch(upstream, key.Text); !found {
			c.report(key, "%s has a label but is not in upstream%s", syntax.Quote(key.Text), c.suggest(key.Text, slices.Values(upstream)))
		}
	}
}

func (c *compiler) resolveAll(names []string, scope *member, place func(int) *syntax.Node) []*member {
	members := make([]*member, len(names))
	for i, name := range names {
		members[i] = c.resolve(name, scope, nil, place(i))
	}
	return members
}

func (c *compiler) linkAll(from, to []*member, label string, place *syntax.Node) {
	// Each link makes an edge at least, so this refuses early what joinLinks would refuse anyway.
	if pending := len(c.links) + len(from)*len(to); c.spent.edges+pending > maxEdges {
		c.spendEdges(pending, place)
		return
	}
	for _, up := range from {
		for _, down := range to {
			c.link(up, down, label, place)
		}
	}
}

func (c *compiler) spendEdges(count int, place *syntax.Node) bool {
	return c.spend(&c.spent.edges, count, maxEdges, place, "edges (an empty task between two long lists saves most of theirs)")
}

func (c *compiler) dependencyLinks(text string, scope *member, place *syntax.Node) {
	steps, err := syntax.ParseDependency(text)
	if err != nil {
		c.report(place, "bad dependency %s: %v", syntax.Quote(text), err)
		return
	}
	var left []*member
	for _, step := range steps {
		right := c.resolveAll(step.Names, scope, func(int) *syntax.Node { return place })
		if step.Backward {
			c.linkAll(right, left, step.Label, place)
		} else {
			c.linkAll(left, right, step.Label, place)
		}
		left = right
	}
}

func (c *compiler) chainLinks(group *member) {
	var left []*member
	written := group.src.At("chain")
	for i, step := range group.Chain {
		place := written.Item(i)
		right := c.resolveAll(step.names, group, place.Item)
		switch {
		case i == 0 || !step.list || !group.Chain[i-1].list:
			c.linkAll(left, right, "", place)
		case len(left) != len(right):
			c.report(place, "neighbouring lists in a chain are joined pairwise, but these have %d and %d names: "+
				"to join all to all, use dependencies", len(left), len(right))
		default:
			for j := range right {
				c.link(left[j], right[j], "", place)
			}
		}
		left = right
	}
}

func (c *compiler) expand(m *member) {
	instances, seen := 1, map[string]bool{}
	for _, doc := range m.Expand {
		if seen[doc.Name] {
			c.report(doc.src, "expand has %s twice", syntax.Quote(doc.Name))
		}
		seen[doc.Name] = true
		axis := Axis{Name: doc.Name, Values: doc.Values}
		if doc.Xcom != "" {
			axis.From, axis.Key = c.producer(doc.Xcom, m, doc.src.At("xcom")), cmp.Or(doc.Key, defaultXcomKey)
		} else {
			instances = min(instances*len(doc.Values), MaxMapped+1)
		}
		m.expansion.Axes = append(m.expansion.Axes, axis)
	}
	if instances > MaxMapped {
		c.report(m.src.At("expand"), "%s would have more than %d instances", syntax.Quote(m.fullName), MaxMapped)
	}
}
