package dbt

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"hash"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// Checksums tells whether a model would be built and tested as it was in an earlier try. Where it cannot tell what a change
// bears on, it takes it to bear on every model: one that is built again costs time, but one that is kept wrongly is bad data.
type Checksums struct {
	manifest *Manifest
	project  string
	getenv   func(name string) string
	shared   []byte
}

// Checksums takes the project's folder, dbt's environment, and the options of the build that bear on every model, such as its vars.
//
// Every macro counts for every model. The manifest lists only those that a model called while it was parsed, which leaves out
// materializations, and whatever stands under "if execute".
func (m *Manifest) Checksums(project string, getenv func(name string) string, options ...string) *Checksums {
	c, sum := &Checksums{manifest: m, project: project, getenv: getenv}, sha256.New()
	fmt.Fprintf(sum, "%q", options)
	for _, id := range slices.Sorted(maps.Keys(m.macros)) {
		c.addCode(sum, id+m.macros[id].SQL)
	}
	// The manifest has no vars. A package's own are in its project file, and a file that cannot be read fails dbt itself.
	packages, _ := os.ReadDir(filepath.Join(project, "dbt_packages"))
	folders := []string{project}
	for _, entry := range packages {
		folders = append(folders, filepath.Join(project, "dbt_packages", entry.Name()))
	}
	for _, folder := range folders {
		var settings struct{ Vars, Dispatch, Quoting any }
		path := filepath.Join(folder, ProjectFile)
		if readYAML(path, &settings) == nil {
			c.addCode(sum, fmt.Sprintf("%#v", settings))
		} else { // dbt takes some YAML that is refused here, such as a repeated key
			text, _ := ReadFile(path)
			c.addCode(sum, string(text))
		}
	}
	c.shared = sum.Sum(nil)
	return c
}

// Of returns a model's checksum. It stands for the model, its tests, the ephemeral models that are compiled into it, the names
// of the tables that it reads, and all that bears on every model.
func (c *Checksums) Of(model *Node) string {
	sum, seen := sha256.New(), Set{model: true}
	sum.Write(c.shared)
	for queue := []*Node{model}; len(queue) > 0; queue = queue[1:] {
		c.addNode(sum, queue[0])
		for _, parent := range queue[0].Parents {
			fmt.Fprintf(sum, "%q", parent.relation())
			if !parent.IsModel() && !parent.IsSource() && !seen[parent] {
				seen[parent], queue = true, append(queue, parent)
			}
		}
	}
	for _, child := range model.Children {
		if child.IsTest() && slices.Contains(c.manifest.Owners(child), model) {
			c.addNode(sum, child)
		}
	}
	return fmt.Sprintf("%.12x", sum.Sum(nil))
}

func (c *Checksums) addNode(sum hash.Hash, n *Node) {
	fmt.Fprintf(sum, "%q %q %s %#v", n.ID, n.relation(), n.Checksum, n.Config) // maps are printed in order
	for _, column := range n.Columns {                                         // a contract has their types
		fmt.Fprintf(sum, "%q %q", column.Name, column.Type)
	}
	c.addCode(sum, n.Code)
	if n.Kind == "seed" { // over 1 MiB, dbt's own checksum is only the path
		text, _ := ReadFile(filepath.Join(cmp.Or(n.Root, c.project), n.File))
		sum.Write(text)
	}
}

var envVarName = regexp.MustCompile(`env_var\(\s*\\?['"](\w+)`)

// addCode adds Jinja, and the values of the environment variables that it names.
func (c *Checksums) addCode(sum hash.Hash, code string) {
	fmt.Fprint(sum, len(code), code)
	for _, call := range envVarName.FindAllStringSubmatch(code, -1) {
		fmt.Fprintf(sum, "%q", c.getenv(call[1]))
	}
}
