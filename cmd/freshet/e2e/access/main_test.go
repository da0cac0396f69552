// Package access_test tests who may see and do what: tokens, sessions, single sign-on, secrets and the confinement of tasks.
// It runs whole servers, on SQLite and on PostgreSQL.
package access_test

import (
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }
