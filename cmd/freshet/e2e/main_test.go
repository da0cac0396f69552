// Package e2e tests a whole server through its API, on SQLite and on PostgreSQL.
package e2e

import (
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }
