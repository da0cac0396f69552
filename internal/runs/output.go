package runs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/ent/xcom"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/settings"
	"github.com/freshet-dev/freshet/internal/store"
)

var (
	xcomInserter = store.NewInserter[ent.XCom](xcom.Table, "ON CONFLICT (instance_id, key) DO UPDATE SET value = excluded.value, secret = excluded.secret",
		xcom.FieldInstanceID, xcom.FieldKey, xcom.FieldValue, xcom.FieldSecret)
	renderedUpdater = store.NewUpdater[ent.TaskInstance](taskinstance.Table, []string{taskinstance.FieldRendered})
)

func (tx *Tx) StoreRendered(in Instance, rendered json.RawMessage) error {
	if len(rendered) == 0 || string(rendered) == "null" || !json.Valid(rendered) {
		return nil
	}
	return renderedUpdater.Set(tx.Conn, &ent.TaskInstance{ID: in.ID, Rendered: json.RawMessage(validUTF8(rendered))})
}

// XComRow returns an XCom as it is stored: sealed, if it is secret.
func XComRow(sealer *settings.Tx, instanceID int, x api.XCom) (_ *ent.XCom, err error) {
	row := &ent.XCom{InstanceID: instanceID, Key: x.Key, Value: []byte(cmp.Or(validUTF8(x.Value), "null")), Secret: x.Secret}
	if x.Secret {
		row.Value, err = sealer.Seal(row.Value)
	}
	return row, err
}

func (tx *Tx) StoreXComs(in Instance, xcoms ...api.XCom) error {
	for _, x := range xcoms {
		row, err := XComRow(tx.settings, in.ID, x)
		if err != nil {
			return err
		}
		if err := xcomInserter.Insert(tx.Conn, row); err != nil {
			return fmt.Errorf("store XCom %s of %s: %w", x.Key, in.TaskName, err)
		}
	}
	return nil
}

func (tx *Tx) dropXComs(instances ...Instance) error {
	var ids []int
	for _, in := range instances {
		if in.TryNumber > 0 {
			ids = append(ids, in.ID)
		}
	}
	for chunk := range slices.Chunk(ids, store.Chunk) {
		if _, err := tx.Later.XCom.Delete().Where(xcom.InstanceIDIn(chunk...)).Exec(tx.Ctx); err != nil {
			return fmt.Errorf("drop the XComs of %s: %w", instances[0].TaskName, err)
		}
	}
	return nil
}

func validUTF8(text []byte) string { return strings.ToValidUTF8(string(text), "\uFFFD") }
