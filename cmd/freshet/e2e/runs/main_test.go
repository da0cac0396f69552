// Package runs_test tests the life of a run: schedules, tasks, mapping, operations on runs, and remote runners.
// It runs whole servers, on SQLite and on PostgreSQL.
package runs_test

import (
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }
