// Package operations_test tests what an operator relies on: crashes, replicas, backups, migrations, retention and bounded resources.
// It runs whole servers, on SQLite and on PostgreSQL.
package operations_test

import (
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }
