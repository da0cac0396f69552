package store

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/auditentry"
)

func TestAStatementThatDriftsFromTheSchemaPanics(t *testing.T) {
	t.Parallel()
	tests := map[string]func(){
		"there is no table nowhere":             func() { NewInserter[ent.AuditEntry]("nowhere", "") },
		"an insert into audit_entries must set": func() { NewInserter[ent.AuditEntry](auditentry.Table, "", auditentry.FieldAt) },
		"column dropped is not in both":         func() { NewUpdater[ent.AuditEntry](auditentry.Table, []string{"dropped"}) },
		"column actor is not in both":           func() { NewUpdater[ent.Dag](auditentry.Table, []string{auditentry.FieldActor}) },
	}
	for want, build := range tests {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("panic %q, want %q", got, want)
				}
			}()
			build()
		})
	}
}
