package airflowdb

import (
	"context"
	"database/sql"
	"fmt"
	"math"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

// slotsOf returns a pool's size here. Airflow writes -1 for no limit.
func slotsOf(slots int) int {
	if slots == -1 {
		return math.MaxInt32
	}
	return slots
}

// settingsBatch sends settings a few at a time.
type settingsBatch struct {
	sink  Sink
	keys  Keys
	batch api.ImportBatch
	size  int
}

func (b *settingsBatch) add(setting api.ImportedSetting) error {
	b.batch.Settings, b.size = append(b.batch.Settings, setting), b.size+len(setting.Value)+4<<10
	if b.size < batchBytes {
		return nil
	}
	return b.flush()
}

func (b *settingsBatch) flush() error {
	batch := b.batch
	b.batch, b.size = api.ImportBatch{}, 0
	return b.sink.Send(batch)
}

// open returns a stored text in the clear. It reports one that it cannot decrypt, and returns false.
func (b *settingsBatch) open(kind, name string, text sql.NullString, encrypted sql.NullBool) (string, bool) {
	if !encrypted.Bool || text.String == "" {
		return text.String, true
	}
	plain, err := b.keys.decrypt(text.String)
	if err != nil {
		b.sink.Fail(fmt.Sprintf("%s %s was left out: %s", kind, name, err))
	}
	return plain, err == nil
}

// ReadSettings sends the pools, variables and connections. default_pool comes only if someone has chosen its size: at Airflow's own
// 128 slots it would put a limit on every task here.
func (db *DB) ReadSettings(ctx context.Context, keys Keys, sink Sink) error {
	b := &settingsBatch{sink: sink, keys: keys}
	var name, description, value, kind, host, schema, login, extra sql.NullString
	var number sql.NullInt64
	var encrypted, extraEncrypted sql.NullBool
	err := db.each(ctx, "SELECT p.pool, p.slots, p.description FROM slot_pool p WHERE p.pool <> 'default_pool' OR p.slots <> 128 ORDER BY p.id", nil,
		[]any{&name, &number, &description}, func() error {
			return b.add(api.ImportedSetting{Kind: api.PoolSetting, Name: name.String, Slots: slotsOf(int(number.Int64)), Description: description.String})
		})
	if err != nil {
		return err
	}
	err = db.each(ctx, "SELECT v.key, v.val, v.is_encrypted, v.description FROM variable v ORDER BY v.id", nil, []any{&name, &value, &encrypted, &description}, func() error {
		plain, ok := b.open(api.VariableSetting, name.String, value, encrypted)
		if !ok {
			return nil
		}
		return b.add(api.ImportedSetting{Kind: api.VariableSetting, Name: name.String, Value: plain, Description: description.String})
	})
	if err != nil {
		return err
	}
	err = db.each(ctx, `SELECT c.conn_id, c.conn_type, c.description, c.host, c.schema, c.login, c.password, c.port, c.is_encrypted, c.is_extra_encrypted, c.extra
		FROM connection c ORDER BY c.id`, nil, []any{&name, &kind, &description, &host, &schema, &login, &value, &number, &encrypted, &extraEncrypted, &extra}, func() error {
		password, ok := b.open(api.ConnectionSetting, name.String, value, encrypted)
		if !ok {
			return nil
		}
		extras, ok := b.open(api.ConnectionSetting, name.String, extra, extraEncrypted)
		if !ok {
			return nil
		}
		whole := jsontext.Must(map[string]any{"conn_type": kind.String, "host": host.String, "port": number.Int64, "schema": schema.String,
			"login": login.String, "password": password, "extra": extras})
		return b.add(api.ImportedSetting{Kind: api.ConnectionSetting, Name: name.String, Value: string(whole), Description: description.String})
	})
	if err != nil {
		return err
	}
	return b.flush()
}
