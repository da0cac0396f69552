// Package editing_test tests calendars, renames and approvals, and what edits and restarts do to them.
// It runs whole servers, on SQLite and on PostgreSQL.
package editing_test

import (
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }
