package syntax

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// ToYAML writes a stored document as block YAML that reads back as the same DAG.
func ToYAML(canonical []byte) (string, error) {
	root, err := ReadCanonical(canonical)
	if err != nil {
		return "", err
	}
	text, err := yaml.Dump(toYAML(root), yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1))
	if err != nil {
		return "", fmt.Errorf("write the DAG document as YAML: %w", err)
	}
	return string(text), nil
}

func toYAML(n *Node) *yaml.Node {
	y := &yaml.Node{Kind: yaml.ScalarNode, Value: n.Text}
	switch n.Kind {
	case Text:
		y.Tag = "!!str"
		// A block keeps a script readable, but cannot start with white space or hold just any character.
		if strings.Contains(n.Text, "\n") && strings.TrimSpace(n.Text[:1]) != "" && !strings.ContainsAny(n.Text, "\r\u0085\u2028\u2029") {
			y.Style = yaml.LiteralStyle
		} else if n.Text == "<<" || strings.ContainsAny(n.Text, "\n\r\u0085\u2028\u2029") {
			y.Style = yaml.DoubleQuotedStyle
		}
	case List:
		y.Kind = yaml.SequenceNode
		if n.Size() < 80 && !slices.ContainsFunc(n.Children, func(kid Node) bool { return !kid.IsScalar() || strings.ContainsAny(kid.Text, " \n") }) {
			y.Style = yaml.FlowStyle
		}
	case Map:
		y.Kind = yaml.MappingNode
	}
	for i := range n.Children {
		y.Content = append(y.Content, toYAML(&n.Children[i]))
	}
	return y
}
