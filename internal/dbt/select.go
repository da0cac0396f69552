package dbt

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Set is some of a manifest's nodes.
type Set map[*Node]bool

// Select returns the nodes that dbt build takes for --select and --exclude, with the tests that come with them by default.
// It returns false, and no nodes, if a selector needs more than the manifest, as state:modified does.
func (m *Manifest) Select(include, exclude []string) (_ Set, understood bool) {
	if len(Words(include)) == 0 {
		include = []string{"fqn:*", "source:*"}
	}
	included, knowsIncluded := m.union(include)
	excluded, knowsExcluded := m.union(exclude)
	if !knowsIncluded || !knowsExcluded {
		return nil, false
	}
	maps.DeleteFunc(included, func(n *Node, _ bool) bool { return excluded[n] })
	return included, true
}

// Words splits selectors at their spaces, as dbt does.
func Words(selectors []string) []string { return strings.Fields(strings.Join(selectors, " ")) }

func (m *Manifest) union(selectors []string) (Set, bool) {
	all := Set{}
	for _, word := range Words(selectors) {
		var shared Set
		for i, part := range strings.Split(word, ",") {
			found, understood := m.criterion(part)
			if !understood {
				return nil, false
			}
			if i == 0 {
				shared = found
			}
			maps.DeleteFunc(shared, func(n *Node, _ bool) bool { return !found[n] })
		}
		maps.Copy(all, shared)
	}
	return all, true
}

var criterionSyntax = regexp.MustCompile(`^(@)?((\d*)\+)?(?:([\w.]+):)?(.*?)(\+(\d*))?$`)

func (m *Manifest) criterion(text string) (Set, bool) {
	parts := criterionSyntax.FindStringSubmatch(text)
	at, parents, parentDepth, method, value, children, childDepth := parts[1], parts[2], parts[3], parts[4], parts[5], parts[6], parts[7]
	matches := m.matcher(method, value)
	if matches == nil || strings.Contains(value, "[") {
		return nil, false
	}
	named := Set{}
	for _, n := range m.Nodes {
		if matches(n) {
			named[n] = true
		}
	}
	up, down := func(n *Node) []*Node { return n.Parents }, func(n *Node) []*Node { return n.Children }
	found := maps.Clone(named)
	if at != "" {
		maps.Copy(found, reach(reach(named, down, ""), up, ""))
	}
	if parents != "" {
		maps.Copy(found, reach(named, up, parentDepth))
	}
	if children != "" {
		maps.Copy(found, reach(named, down, childDepth))
	}
	for _, n := range slices.Collect(maps.Keys(found)) {
		for _, child := range n.Children {
			if child.IsTest() {
				found[child] = true
			}
		}
	}
	return found, true
}

// reach returns some nodes with those that lie within a number of steps of them, or with "" at any distance.
func reach(from Set, step func(*Node) []*Node, steps string) Set {
	left, err := strconv.Atoi(steps)
	if err != nil {
		left = -1
	}
	found := maps.Clone(from)
	for level := slices.Collect(maps.Keys(from)); len(level) > 0 && left != 0; left-- {
		var next []*Node
		for _, n := range level {
			for _, other := range step(n) {
				if !found[other] {
					found[other], next = true, append(next, other)
				}
			}
		}
		level = next
	}
	return found
}

// Downstream returns some nodes with all that is made from them.
func Downstream(from Set) Set { return reach(from, func(n *Node) []*Node { return n.Children }, "") }

// matcher returns nil for a method that it does not know.
func (m *Manifest) matcher(method, value string) func(*Node) bool {
	switch lower := strings.ToLower(value); {
	case method != "":
	case strings.Contains(value, "/"):
		method = "path"
	case strings.HasSuffix(lower, ".sql") || strings.HasSuffix(lower, ".py") || strings.HasSuffix(lower, ".csv"):
		method = "file"
	default:
		method = "fqn"
	}
	like := wildcard(value)
	switch key, isSetting := strings.CutPrefix(method, "config."); {
	case method == "fqn":
		return func(n *Node) bool { return !n.IsSource() && n.named(value) }
	case method == "tag":
		return func(n *Node) bool { return slices.ContainsFunc(n.Tags, like) }
	case method == "resource_type":
		return func(n *Node) bool { return n.Kind == value }
	case method == "package":
		return func(n *Node) bool { return like(n.Package) || value == "this" && n.Package == m.Project }
	case method == "group":
		return func(n *Node) bool { return n.setting("group") != "" && like(n.setting("group")) }
	case method == "file":
		return func(n *Node) bool {
			name := path.Base(n.File)
			return like(name) || like(strings.TrimSuffix(name, path.Ext(name)))
		}
	case method == "path" && !strings.Contains(value, "**") && !path.IsAbs(value):
		return func(n *Node) bool { return n.Package == m.Project && n.under(path.Clean(value)) }
	case method == "source":
		return sourceMatcher(strings.Split(value, "."))
	case method == "exposure" && !strings.Contains(value, "."):
		return func(n *Node) bool { return n.Kind == "exposure" && like(n.Name) }
	case method == "test_name":
		return func(n *Node) bool {
			return n.Generic != nil && like(n.Generic.Name) || n.Kind == "unit_test" && like(n.Name)
		}
	case method == "test_type":
		return testTypes[value]
	case isSetting && key != "severity":
		return func(n *Node) bool { return hasSetting(n.Config, strings.Split(key, "."), value) }
	}
	return nil
}

var testTypes = map[string]func(*Node) bool{
	"generic":  func(n *Node) bool { return n.Kind == "test" && n.Generic != nil },
	"singular": func(n *Node) bool { return n.Kind == "test" && n.Generic == nil },
	"data":     func(n *Node) bool { return n.Kind == "test" },
	"unit":     func(n *Node) bool { return n.Kind == "unit_test" },
}

var wildcards = strings.NewReplacer(`\*`, ".*", `\?`, ".")

func wildcard(pattern string) func(string) bool {
	if !strings.ContainsAny(pattern, "*?") {
		return func(text string) bool { return text == pattern }
	}
	return regexp.MustCompile("^" + wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "?"))) + "$").MatchString
}

// named reports whether a selector is the node's name, or the start of its full name, with or without its package.
func (n *Node) named(selector string) bool {
	if len(n.FQN) < 2 {
		return false
	}
	wanted, last := strings.Split(selector, "."), len(n.FQN)-1
	if n.Version == nil || n.Kind != "model" {
		if n.FQN[last] == selector {
			return true
		}
	} else if n.FQN[last-1] == selector || strings.Join(n.FQN[last-1:], "_") == strings.Join(wanted[max(len(wanted)-2, 0):], "_") {
		return true
	}
	full := strings.Split(strings.Join(n.FQN, "."), ".")
	return startsWith(full, wanted) || startsWith(full[1:], wanted)
}

// startsWith compares part by part up to the first wildcard, and from there on all the rest.
func startsWith(name, wanted []string) bool {
	if len(name) < len(wanted) {
		return false
	}
	for i, part := range wanted {
		if strings.ContainsAny(part, "*?") {
			return part == "*" && i == len(wanted)-1 || wildcard(strings.Join(wanted[i:], "."))(strings.Join(name[i:], "."))
		}
		if name[i] != part {
			return false
		}
	}
	return true
}

// under reports whether a pattern names the node's file, a folder around it, or the file that describes it.
func (n *Node) under(pattern string) bool {
	_, patch, _ := strings.Cut(n.PatchFile, "://")
	if matched, _ := path.Match(pattern, patch); matched && patch != "" {
		return true
	}
	for name := n.File; name != path.Dir(name); name = path.Dir(name) {
		if matched, _ := path.Match(pattern, name); matched {
			return true
		}
	}
	return pattern == "."
}

func sourceMatcher(parts []string) func(*Node) bool {
	if len(parts) == 1 {
		parts = append(parts, "*")
	}
	if len(parts) == 2 {
		parts = append([]string{"*"}, parts...)
	}
	if len(parts) != 3 {
		return nil
	}
	inPackage, inSource, named := wildcard(parts[0]), wildcard(parts[1]), wildcard(parts[2])
	return func(n *Node) bool {
		return n.IsSource() && inPackage(n.Package) && inSource(n.SourceName) && named(n.Name)
	}
}

func hasSetting(value any, keys []string, wanted string) bool {
	switch v := value.(type) {
	case map[string]any:
		return len(keys) > 0 && hasSetting(v[keys[0]], keys[1:], wanted)
	case []any:
		return slices.ContainsFunc(v, func(item any) bool { return hasSetting(item, keys, wanted) })
	case bool:
		return len(keys) == 0 && strings.EqualFold(fmt.Sprint(v), wanted)
	}
	return len(keys) == 0 && value == wanted
}

// plain puts a wildcard in place of each character that a selector cannot hold.
var plain = strings.NewReplacer(" ", "?", ",", "?", "+", "?", "[", "?", "]", "?", "*", "?")

// Selectors returns a selector for each of some nodes, that names no other when tests are not selected indirectly.
func (m *Manifest) Selectors(nodes Set) (selectors []string) {
	// A full name also selects what lies in a folder of that name. dbt tries each criterion on every node, so most get just one.
	users := map[string]int{}
	for _, n := range m.Nodes {
		parts := strings.Split(strings.Join(n.FQN, "."), ".")
		for end := range parts {
			users[strings.Join(parts[:end+1], ".")]++
			if end > 0 {
				users[strings.Join(parts[1:end+1], ".")]++
			}
		}
	}
	for _, n := range m.Nodes {
		name := strings.Join(n.FQN, ".")
		switch {
		case !nodes[n]:
		case n.IsSource():
			selectors = append(selectors, "source:"+plain.Replace(n.Package+"."+n.SourceName+"."+n.Name))
		case users[name] == 1 && plain.Replace(name) == name:
			selectors = append(selectors, "fqn:"+name)
		default:
			selectors = append(selectors, "fqn:"+plain.Replace(name)+",resource_type:"+n.Kind+",file:"+plain.Replace(path.Base(n.File)))
		}
	}
	return selectors
}
