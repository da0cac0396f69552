// Package links_test tests the links between DAGs and to outside jobs: needs, datasets, repairs, explanations, SLAs and OpenLineage.
// It runs whole servers, on SQLite and on PostgreSQL.
package links_test

import (
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }
