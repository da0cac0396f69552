package store

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/pool"
	"github.com/freshet-dev/freshet/ent/setting"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

// Whatever a text holds, it is stored as it is: in a prepared statement, and in one that is too large to be.
func TestValuesStayValuesInThePipeline(t *testing.T) {
	t.Parallel()
	w := open(t, t.TempDir(), pgtest.URL(t)).NewWriter()
	defer w.Close()
	inserter := NewInserter[ent.Setting](setting.Table, "", setting.FieldName, setting.FieldValue)
	pieces := []string{"'", `\`, `"`, "$1", "$$", "?", ";", "--", "/*", "\n", " E'", "é", "😀", "'); DROP TABLE settings; --", `\x41`}
	chance := rand.New(rand.NewPCG(1, 1))
	for _, count := range []int{1, 5, 300} {
		rows, names := make([]*ent.Setting, count), make([]string, count)
		for i := range rows {
			names[i] = fmt.Sprint(count, " ", i, " ")
			for range 6 {
				names[i] += pieces[chance.IntN(len(pieces))]
			}
			rows[i] = &ent.Setting{Name: names[i], Value: append([]byte(names[i]), 0, 0xff)}
		}
		_, err := w.Begin(0)
		pgtest.Check(t, errors.Join(err, inserter.Insert(w, rows...)))
		found := w.DB.Setting.Query().Where(setting.NameIn(names...)).Order(setting.ByID()).AllX(t.Context())
		pgtest.Check(t, w.Commit(false))
		if !slices.EqualFunc(found, rows, func(a, b *ent.Setting) bool { return a.Name == b.Name && bytes.Equal(a.Value, b.Value) }) {
			t.Errorf("%d rows came back as %v", count, found)
		}
	}
	_, err := w.Begin(0)
	pgtest.Check(t, err)
	expectRefusal(t, inserter.Insert(w, &ent.Setting{Name: "a\x00b", Value: []byte{}}), "NUL")
}

func TestAGuardThatDoesNotHoldUndoesTheTransaction(t *testing.T) {
	t.Parallel()
	updater := NewUpdater[ent.Pool](pool.Table, []string{pool.FieldDescription}, pool.FieldSlots)
	pgtest.Each(t, func(t *testing.T, url string) {
		s := open(t, t.TempDir(), url)
		w := s.NewWriter()
		defer w.Close()
		for _, count := range []int{1, 2, 10} { // alone, in one statement, and as neighbours that change alike
			_, err := w.Begin(0)
			pgtest.Check(t, err)
			var changes []Change[ent.Pool]
			for i := range count {
				row := w.DB.Pool.Create().SetName(fmt.Sprint("p", i)).SetSlots(1 + (i+1)/count).SaveX(t.Context())
				changes = append(changes, Change[ent.Pool]{New: &ent.Pool{Description: "new"}, Old: &ent.Pool{ID: row.ID, Slots: 1}})
			}
			if err = updater.Update(w, changes); err == nil {
				err = w.Commit(false)
			} else {
				w.Rollback()
			}
			expectRefusal(t, err, "changed since they were read")
			if left := s.Read.Pool.Query().Where(pool.NameHasPrefix("p")).CountX(t.Context()); left > 0 {
				t.Errorf("%d of %d pools were stored", left, count)
			}
		}
	})
}

func TestIDsThatTheWriterGivesAreNeverGivenAgain(t *testing.T) {
	t.Parallel()
	inserter := NewInserter[ent.Pool](pool.Table, "", pool.FieldID, pool.FieldName, pool.FieldSlots)
	pgtest.Each(t, func(t *testing.T, url string) {
		s := open(t, t.TempDir(), url)
		var ids []int
		for turn := range 2 {
			w := s.NewWriter()
			_, err := w.Begin(0)
			pgtest.Check(t, err)
			for i := range 2 {
				own := []*ent.Pool{{Name: fmt.Sprint("a", turn, i)}, {Name: fmt.Sprint("b", turn, i)}}
				ids = append(ids, w.DB.Pool.Create().SetName(fmt.Sprint("c", turn, i)).SetSlots(1).SaveX(t.Context()).ID)
				pgtest.Check(t, inserter.Insert(w, own...))
				ids = append(ids, own[0].ID, own[1].ID)
			}
			w.Later.Pool.Delete().Where(pool.IDIn(ids...)).ExecX(t.Context())
			pgtest.Check(t, w.Commit(false))
			w.Close()
		}
		if !slices.IsSorted(ids) || len(slices.Compact(slices.Clone(ids))) != len(ids) {
			t.Errorf("the IDs were %v", ids)
		}
	})
}
