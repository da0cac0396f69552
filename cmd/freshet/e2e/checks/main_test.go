// Package checks_test tests checks, the alerts about them, and lineage from SQL.
// It runs whole servers, on SQLite and on PostgreSQL.
package checks_test

import (
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }
