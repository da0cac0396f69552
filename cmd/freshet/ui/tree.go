package ui

import (
	"fmt"
	"slices"
	"strings"
)

// Branch is one line of a tree in reading order.
type Branch struct {
	Depth int // 0 is at the margin
	Parts Row
}

// deepest is how far a tree is indented. Lines below that say their depth, so that a long chain stays linear in size.
const deepest = 24

// Tree prints branches, joined by lines.
func (s *Screen) Tree(branches []Branch) {
	lines := make([]string, len(branches))
	var follows [deepest + 1]bool // by depth, whether a sibling comes further down
	for i, branch := range slices.Backward(branches) {
		depth := min(branch.Depth, deepest)
		var margin strings.Builder
		for level := 1; level <= depth; level++ {
			margin.WriteString(joint(level == depth, follows[level]))
		}
		if branch.Depth > depth {
			fmt.Fprintf(&margin, "(%d) ", branch.Depth)
		}
		follows[depth] = true
		clear(follows[depth+1:])
		var parts []string
		for _, part := range branch.Parts {
			if text := s.paint(styled(part)); text != "" {
				parts = append(parts, text)
			}
		}
		lines[i] = s.paint(Faint(margin.String())) + strings.Join(parts, " ") + "\n"
	}
	s.write(strings.Join(lines, ""), false)
}

func joint(own, follows bool) string {
	switch {
	case own && follows:
		return "├─ "
	case own:
		return "└─ "
	case follows:
		return "│  "
	}
	return "   "
}

// Link leads from a node of a graph to another.
type Link struct {
	To    string // the node's key
	Parts Row    // its line
}

// Unfold turns what can be reached from some nodes into a tree. A node's own links are shown where it is nearest to
// the top, and it is only named elsewhere.
func Unfold(roots []Link, links map[string][]Link) (tree []Branch) {
	home := map[string]*Link{}
	for queue := [][]Link{roots}; len(queue) > 0; queue = queue[1:] {
		for i, link := range queue[0] {
			if home[link.To] == nil {
				home[link.To], queue = &queue[0][i], append(queue, links[link.To])
			}
		}
	}
	var visit func([]Link, int)
	visit = func(siblings []Link, depth int) {
		for i, link := range siblings {
			if home[link.To] == &siblings[i] || len(links[link.To]) == 0 {
				tree = append(tree, Branch{depth, link.Parts})
				visit(links[link.To], depth+1)
			} else {
				tree = append(tree, Branch{depth, append(slices.Clip(link.Parts), Faint("…"))})
			}
		}
	}
	visit(roots, 0)
	return tree
}
