// Package dbt reads what dbt itself reads and writes: a project's manifest, its profile, and its selection syntax.
//
// It runs no program and renders no Jinja, so a server may call it on a project whose code it must not run. Where it cannot
// be sure of what dbt would do, it says so and does not guess.
package dbt

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"syscall"
	"time"
)

// maxFileBytes bounds a manifest. It is listed in docs/limits.md.
const maxFileBytes = 512 << 20

// Manifest is the graph of a project, as dbt has parsed it.
type Manifest struct {
	Project     string
	GeneratedAt time.Time
	Nodes       []*Node // by ID

	byID   map[string]*Node
	macros map[string]macro
}

type macro struct {
	SQL string `json:"macro_sql"`
}

// Node is a model, seed, snapshot, source, test or exposure.
type Node struct {
	ID          string         `json:"unique_id"`
	Kind        string         `json:"resource_type"`
	Name        string         `json:"name"`
	Package     string         `json:"package_name"`
	FQN         []string       `json:"fqn"`
	File        string         `json:"original_file_path"`
	Path        string         `json:"path"`       // below the folder of its kind
	PatchFile   string         `json:"patch_path"` // package://file
	Root        string         `json:"root_path"`  // of a seed, its package's folder
	Code        string         `json:"raw_code"`
	Version     any            `json:"version"`
	Database    string         `json:"database"`
	Schema      string         `json:"schema"`
	Alias       string         `json:"alias"`
	Identifier  string         `json:"identifier"` // of a source
	SourceName  string         `json:"source_name"`
	Description string         `json:"description"`
	Tags        []string       `json:"tags"`
	Meta        map[string]any `json:"meta"`
	SourceMeta  map[string]any `json:"source_meta"`
	Config      map[string]any `json:"config"`
	Columns     columns        `json:"columns"`
	Attached    string         `json:"attached_node"` // of a test
	Column      string         `json:"column_name"`   // likewise
	Generic     *struct {
		Name string `json:"name"`
	} `json:"test_metadata"`
	Checksum  json.RawMessage `json:"checksum"` // of its file: an object, but for a unit test a string
	DependsOn struct {
		Nodes []string `json:"nodes"`
	} `json:"depends_on"`

	Parents, Children []*Node `json:"-"`

	groupOwner any
}

type column struct {
	Name        string   `json:"name"`
	Type        string   `json:"data_type"`
	Description string   `json:"description"`
	Tags        []string `json:"tags"`
}

// columns keeps the order of the object that the manifest has them in.
type columns []column

func (c *columns) UnmarshalJSON(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if opening, err := decoder.Token(); opening != json.Delim('{') {
		return err
	}
	for decoder.More() {
		var one column
		if _, err := decoder.Token(); err != nil {
			return err
		}
		if err := decoder.Decode(&one); err != nil {
			return err
		}
		*c = append(*c, one)
	}
	return nil
}

// ReadFile reads one of a project's files. It does not wait on a pipe or a device that stands in its place.
func ReadFile(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	switch info, err := file.Stat(); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file", path)
	case info.Size() > maxFileBytes:
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, maxFileBytes>>20)
	default:
		text := make([]byte, info.Size())
		_, err := io.ReadFull(file, text)
		return text, err
	}
}

// ReadManifest reads a manifest.json.
func ReadManifest(path string) (*Manifest, error) {
	text, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	m, err := ParseManifest(text)
	if err != nil {
		return nil, fmt.Errorf("%s is not a manifest of dbt: %w", path, err)
	}
	return m, nil
}

// ParseManifest is ReadManifest for a file's text.
func ParseManifest(text []byte) (*Manifest, error) {
	var file struct {
		Metadata struct {
			Project     string    `json:"project_name"`
			GeneratedAt time.Time `json:"generated_at"`
		}
		Nodes, Sources, Exposures, Functions map[string]*Node
		UnitTests                            map[string]*Node `json:"unit_tests"`
		Macros                               map[string]macro
		Groups                               map[string]struct {
			Name  string
			Owner any
		}
	}
	if err := json.Unmarshal(text, &file); err != nil {
		return nil, err
	}
	if file.Nodes == nil {
		return nil, errors.New("it has no nodes")
	}
	m := &Manifest{Project: file.Metadata.Project, GeneratedAt: file.Metadata.GeneratedAt, byID: file.Nodes, macros: file.Macros}
	for _, more := range []map[string]*Node{file.Sources, file.Exposures, file.Functions, file.UnitTests} {
		maps.Copy(m.byID, more)
	}
	maps.DeleteFunc(m.byID, func(_ string, n *Node) bool { return n == nil || n.Config["enabled"] == false })
	owners := map[string]any{}
	for _, group := range file.Groups {
		owners[group.Name] = group.Owner
	}
	for _, id := range slices.Sorted(maps.Keys(m.byID)) {
		n := m.byID[id]
		n.ID, n.groupOwner, m.Nodes = id, owners[n.setting("group")], append(m.Nodes, n)
		for _, id := range n.DependsOn.Nodes {
			if parent := m.byID[id]; parent != nil && !slices.Contains(n.Parents, parent) {
				n.Parents, parent.Children = append(n.Parents, parent), append(parent.Children, n)
			}
		}
	}
	return m, nil
}

// Node returns the node with a unique ID, or nil.
func (m *Manifest) Node(id string) *Node { return m.byID[id] }

// Owners returns the nodes that a test is about.
func (m *Manifest) Owners(test *Node) []*Node {
	if attached := m.byID[test.Attached]; attached != nil {
		return []*Node{attached}
	}
	return test.Parents
}

func (n *Node) setting(name string) string {
	text, _ := n.Config[name].(string)
	return text
}

// IsModel reports whether building the node writes a table or a view. Seeds and snapshots count, and ephemeral models do not.
func (n *Node) IsModel() bool {
	return n.Kind == "seed" || n.Kind == "snapshot" || n.Kind == "model" && n.setting("materialized") != "ephemeral"
}

// IsSource reports whether the node is a table that the project only reads.
func (n *Node) IsSource() bool { return n.Kind == "source" }

// IsTest reports whether the node is a data test or a unit test.
func (n *Node) IsTest() bool { return n.Kind == "test" || n.Kind == "unit_test" }

// Inputs returns the models and sources that a node selects from, itself or through ephemeral models.
func (n *Node) Inputs() (inputs []*Node) {
	seen := map[*Node]bool{}
	for queue := slices.Clone(n.Parents); len(queue) > 0; queue = queue[1:] {
		switch parent := queue[0]; {
		case seen[parent]:
		case parent.IsModel() || parent.IsSource():
			inputs = append(inputs, parent)
		default:
			queue = append(queue, parent.Parents...)
		}
		seen[queue[0]] = true
	}
	return inputs
}

// owner goes by meta.owner, which is a convention and may be any value, and then by the node's group.
func (n *Node) owner() string {
	configured, _ := n.Config["meta"].(map[string]any)
	return cmp.Or(personOf(configured["owner"]), personOf(n.Meta["owner"]), personOf(n.SourceMeta["owner"]), personOf(n.groupOwner))
}

func personOf(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case map[string]any:
		return cmp.Or(personOf(v["name"]), personOf(v["email"]))
	case []any:
		if len(v) > 0 {
			return personOf(v[0])
		}
	}
	return ""
}
