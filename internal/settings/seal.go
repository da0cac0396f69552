package settings

import (
	"context"
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/connection"
	"github.com/freshet-dev/freshet/ent/setting"
	"github.com/freshet-dev/freshet/ent/variable"
	"github.com/freshet-dev/freshet/ent/webhooktarget"
	"github.com/freshet-dev/freshet/ent/xcom"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/secret"
	"github.com/freshet-dev/freshet/internal/store"
)

// sealedColumn is a place where what Tx.Seal returns is stored.
type sealedColumn struct {
	table, column string
	rows          func(*ent.Client) sealedRows
	read          func(ctx context.Context, db *ent.Client, id int) ([]byte, error)
}

type sealedRows interface {
	IDs(context.Context) ([]int, error)
	Exist(context.Context) (bool, error)
}

// sealedColumns must list every such place, or a rotation would leave values that no key opens.
var sealedColumns = []sealedColumn{
	{variable.Table, variable.FieldSealed, func(db *ent.Client) sealedRows { return db.Variable.Query() },
		func(ctx context.Context, db *ent.Client, id int) ([]byte, error) {
			row, err := db.Variable.Get(ctx, id)
			return orEmpty(row).Sealed, err
		}},
	{connection.Table, connection.FieldSealed, func(db *ent.Client) sealedRows { return db.Connection.Query() },
		func(ctx context.Context, db *ent.Client, id int) ([]byte, error) {
			row, err := db.Connection.Get(ctx, id)
			return orEmpty(row).Sealed, err
		}},
	{webhooktarget.Table, webhooktarget.FieldSealed, func(db *ent.Client) sealedRows { return db.WebhookTarget.Query() },
		func(ctx context.Context, db *ent.Client, id int) ([]byte, error) {
			row, err := db.WebhookTarget.Get(ctx, id)
			return orEmpty(row).Sealed, err
		}},
	{xcom.Table, xcom.FieldValue, func(db *ent.Client) sealedRows { return db.XCom.Query().Where(xcom.Secret(true)) },
		func(ctx context.Context, db *ent.Client, id int) ([]byte, error) {
			row, err := db.XCom.Query().Where(xcom.ID(id), xcom.Secret(true)).Only(ctx)
			return orEmpty(row).Value, err
		}},
}

func orEmpty[T any](row *T) *T {
	if row == nil {
		return new(T)
	}
	return row
}

// keysSetting lists the keys that stored values may be sealed with, the one for new values first.
// There are several only while a rotation is unfinished.
const keysSetting = "encryption keys"

var ErrKeyMissing = api.Errorf(api.Conflict, "the secrets in this database are encrypted with a key that this server does not have: "+
	"give it with --secret-key (a key that was generated is in the file secret-key, in the data folder of the server that stored them)")

// pinnedKeys returns the keys in use, and refuses a server that lacks one. It returns none if any key will do.
func (tx *Tx) pinnedKeys() ([]secret.KeyID, error) {
	row, err := tx.DB.Setting.Query().Where(setting.Name(keysSetting)).First(tx.Ctx)
	if err != nil {
		return nil, ent.MaskNotFound(err)
	}
	var pinned []secret.KeyID
	for id := range slices.Chunk(row.Value, secret.IDBytes) {
		pinned = append(pinned, secret.KeyID(id))
	}
	if !slices.ContainsFunc(pinned, func(id secret.KeyID) bool { return !tx.keys.Has(id) }) {
		return pinned, nil
	}
	for _, place := range sealedColumns {
		if found, err := place.rows(tx.DB).Exist(tx.Ctx); err != nil {
			return nil, err
		} else if found {
			return nil, ErrKeyMissing
		}
	}
	return nil, nil
}

func (tx *Tx) pinKeys(ids ...secret.KeyID) error {
	var value []byte
	for _, id := range ids {
		value = append(value, id...)
	}
	return tx.Store(keysSetting, value)
}

func (tx *Tx) Store(name string, value []byte) error {
	count, err := tx.DB.Setting.Update().Where(setting.Name(name)).SetValue(value).Save(tx.Ctx)
	if err == nil && count == 0 {
		err = tx.DB.Setting.Create().SetName(name).SetValue(value).Exec(tx.Ctx)
	}
	return err
}

// CheckKeys refuses a server that lacks a key which stored secrets are sealed with.
func (s *Service) CheckKeys(ctx context.Context) error {
	return s.Write(ctx, func(tx *Tx) error {
		_, err := tx.pinnedKeys()
		return err
	})
}

// Seal encrypts a value that is about to be stored in one of sealedColumns. The first such value pins this server's first key,
// and every server then seals with that one until it is rotated.
func (tx *Tx) Seal(plain []byte) ([]byte, error) {
	keys := tx.keys
	pinned, err := tx.pinnedKeys()
	if err == nil && pinned == nil {
		pinned, err = []secret.KeyID{keys.First()}, tx.pinKeys(keys.First())
	}
	if err != nil {
		return nil, err
	}
	return keys.Seal(pinned[0], plain)
}

// resealBatch is how many values one transaction of a rotation takes.
const resealBatch = 100

// RotateKey seals every stored secret with this server's first key, and returns how many it changed.
// Other writes go on meanwhile. If it is cut short, servers need both keys until it has been run again.
func (s *Service) RotateKey(ctx context.Context) (total int, _ error) {
	if err := authz.Require(ctx, authz.Admin, authz.Everything); err != nil {
		return 0, err
	}
	newest := s.Keys.First()
	if err := s.Write(ctx, func(tx *Tx) error {
		pinned, err := tx.pinnedKeys()
		if err != nil {
			return err
		}
		return tx.pinKeys(slices.Insert(slices.DeleteFunc(pinned, func(id secret.KeyID) bool { return id == newest }), 0, newest)...)
	}); err != nil {
		return 0, err
	}
	step := func(do func(*Tx) error) error {
		return s.Write(ctx, func(tx *Tx) error {
			if pinned, err := tx.pinnedKeys(); err != nil {
				return err
			} else if len(pinned) == 0 || pinned[0] != newest {
				return api.Errorf(api.Conflict, "another server has begun a rotation to another key: give all servers the same first --secret-key")
			}
			return do(tx)
		})
	}
	for _, place := range sealedColumns {
		ids, err := place.rows(s.Store.Read).IDs(ctx)
		if err != nil {
			return total, fmt.Errorf("list the secrets in %s: %w", place.table, err)
		}
		update := store.NewStatement(fmt.Sprintf("UPDATE %s SET %s = ? WHERE id = ?", place.table, place.column))
		for batch := range slices.Chunk(ids, resealBatch) {
			var count int
			if err := step(func(tx *Tx) (err error) {
				count, err = tx.reseal(place, update, batch)
				return err
			}); err != nil {
				return total, err
			}
			total += count
		}
	}
	return total, step(func(tx *Tx) error {
		if err := tx.pinKeys(newest); err != nil {
			return err
		}
		return tx.Audit("rotateSecretKey", "", fmt.Sprintf("%d secrets", total))
	})
}

func (tx *Tx) reseal(place sealedColumn, update *store.Statement, ids []int) (count int, _ error) {
	keys := tx.keys
	for _, id := range ids {
		sealed, err := place.read(tx.Ctx, tx.DB, id)
		if ent.IsNotFound(err) || err == nil && secret.KeyOf(sealed) == keys.First() {
			continue
		}
		var plain []byte
		if err == nil {
			plain, err = keys.Open(sealed)
		}
		if err == nil {
			sealed, err = keys.Seal(keys.First(), plain)
		}
		if err == nil {
			err = tx.Conn.Exec(update, sealed, int64(id))
		}
		if err != nil {
			return 0, fmt.Errorf("encrypt row %d of %s anew: %w", id, place.table, err)
		}
		count++
	}
	return count, nil
}
