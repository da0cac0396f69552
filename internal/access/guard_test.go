package access

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/secret"
	"github.com/freshet-dev/freshet/internal/state"
	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openState(t *testing.T, url string) *state.State {
	db := must(store.Open(t.Context(), t.TempDir(), url))
	s := must(state.Open(t.Context(), db, state.Config{Keys: must(secret.NewKeyring("a key for the tests of the guard"))}))
	t.Cleanup(func() { s.Close(); _ = db.Close() })
	return s
}

func TestATypeWithNoRuleIsDeniedEvenToAnAdmin(t *testing.T) {
	db := Guard(openState(t, "").Store)
	if _, err := db.Setting.Query().Count(authz.With(t.Context(), authz.Root("admin"))); api.CodeOf(err) != api.Forbidden {
		t.Errorf("got %v", err)
	}
	if _, err := db.Dag.Query().Count(t.Context()); api.CodeOf(err) != api.Forbidden {
		t.Errorf("with no caller, got %v", err)
	}
}

func TestTheDatabasesMatchPatternsAsGoDoes(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, url string) {
		s, random := openState(t, url), rand.New(rand.NewPCG(1, 2))
		word := func(letters string) string {
			text := make([]byte, 1+random.IntN(4))
			for i := range text {
				text[i] = letters[random.IntN(len(letters))]
			}
			return string(text)
		}
		const letters = `aaAb_.%?[\`
		var names []string
		for range 300 {
			names = append(names, word(letters))
		}
		slices.Sort(names)
		names = slices.Compact(names)
		if err := s.Write(t.Context(), func(tx *commit.Tx) error {
			return tx.DB.Dag.MapCreateBulk(names, func(create *ent.DagCreate, i int) {
				create.SetName(names[i]).SetTags([]string{}).SetPaused(true).SetActive(true).SetSynced(false).SetVersionID(0).SetRegisteredAt(time.Now()).SetAwakeAt(time.Now())
			}).Exec(t.Context())
		}); err != nil {
			t.Fatal(err)
		}
		db := Guard(s.Store)
		for range 300 {
			viewer := &authz.Principal{Grants: []api.Grant{{Role: "VIEWER", Dags: word(letters + "****")}, {Role: "AUTHOR", Dags: word(letters + "**")}, {Role: "RUNNER", Dags: "*"}}}
			got := must(db.Dag.Query().Select(entdag.FieldName).Strings(authz.With(t.Context(), viewer)))
			want := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !viewer.Can(authz.View, name) })
			slices.Sort(got)
			if !slices.Equal(got, want) {
				t.Fatalf("%v sees %q, want %q", viewer.Grants, got, want)
			}
		}
	})
}
