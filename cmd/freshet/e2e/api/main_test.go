// Package api_test tests the GraphQL API itself: its transports, pages, filters, subscriptions, webhooks and documented snippets.
// It runs whole servers, on SQLite and on PostgreSQL.
package api_test

import (
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }
