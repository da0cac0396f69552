package sqlaction

import (
	"context"
	"database/sql"

	"github.com/freshet-dev/freshet/runner/action/network"
)

// driverSession is a session through database/sql.
type driverSession struct {
	db   *sql.DB
	conn *sql.Conn
}

// connectDriver takes over db, and closes it on a failure.
func connectDriver(ctx context.Context, db *sql.DB) (*driverSession, error) {
	ctx, cancel := context.WithTimeout(ctx, network.ConnectTimeout)
	defer cancel()
	conn, err := db.Conn(ctx)
	if err != nil {
		db.Close()
		return nil, err
	}
	return &driverSession{db, conn}, nil
}

func (d *driverSession) close() {
	d.conn.Close()
	d.db.Close()
}

func (d *driverSession) run(ctx context.Context, s statement, result *rowSet) (changed int64, err error) {
	if s.changesRows() && s.returning {
		err := d.query(ctx, s, result)
		return int64(len(result.rows)), err
	} else if !s.changesRows() {
		return -1, d.query(ctx, s, result)
	}
	return d.exec(ctx, s)
}

func (d *driverSession) exec(ctx context.Context, s statement) (changed int64, err error) {
	done, err := d.conn.ExecContext(ctx, s.text, s.args...)
	if err != nil {
		return 0, err
	}
	return done.RowsAffected()
}

func (d *driverSession) query(ctx context.Context, s statement, result *rowSet) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cursor, err := d.conn.QueryContext(ctx, s.text, s.args...)
	if err != nil {
		return err
	}
	defer cursor.Close()
	types, err := cursor.ColumnTypes()
	if err != nil {
		return err
	}
	values, targets := make([]any, len(types)), make([]any, len(types))
	for i, t := range types {
		result.columns = append(result.columns, column{t.Name(), t.DatabaseTypeName()})
		targets[i] = &values[i]
	}
	for result.wantsMore() && cursor.Next() && len(types) > 0 {
		if err := cursor.Scan(targets...); err != nil {
			return err
		}
		if err := result.add(values); err != nil {
			cancel() // or closing the cursor would read all the rest
			return err
		}
	}
	if err := cursor.Err(); err != nil {
		return err
	}
	return cursor.Close()
}
