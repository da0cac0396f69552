package pgtest

import (
	"database/sql"
	"testing"
)

func TestMain(m *testing.M) { Main(m) }

// The tests that use a pooler prove nothing unless it lends connections as its mode says.
func TestPoolerSharesAConnectionOnlyInTransactionMode(t *testing.T) {
	for mode, want := range map[PoolMode]bool{Session: false, Transaction: true} {
		pooled := Pooler(t, URL(t), mode)
		var backends [2]int
		for i := range backends {
			db, err := sql.Open("postgres", pooled)
			Check(t, err)
			defer db.Close()
			Check(t, db.QueryRow("SELECT pg_backend_pid()").Scan(&backends[i]))
		}
		if shared := backends[0] == backends[1]; shared != want {
			t.Errorf("in %s mode, two clients got the backends %v", mode, backends)
		}
	}
}
