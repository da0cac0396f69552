package operations_test

import (
	"debug/buildinfo"
	"slices"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// One import of entgql, ent/schema or ent/migrate would make the binary half as large again.
func TestTheBinaryHoldsNoGenerator(t *testing.T) {
	t.Parallel()
	info, err := buildinfo.ReadFile(servertest.Binary(t))
	pgtest.Check(t, err)
	var modules []string
	for _, module := range info.Deps {
		modules = append(modules, module.Path)
	}
	for module, wanted := range map[string]bool{"entgo.io/ent": true, "entgo.io/contrib": false, "ariga.io/atlas": false, "golang.org/x/tools": false} {
		if slices.Contains(modules, module) != wanted {
			t.Errorf("is %s linked: %v", module, !wanted)
		}
	}
}
