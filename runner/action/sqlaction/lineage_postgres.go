package sqlaction

import (
	"cmp"
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
)

// A transaction holds a lock on every table that it has used, in a function or a trigger too, and the mode says how.
//
// RowShareLock is left out, since a foreign key takes it. AccessExclusiveLock counts only where the table's row in pg_class
// is this transaction's: LOCK TABLE takes it too, and so does dropping a table that refers to this one. A partition stands
// for its root. Every name is qualified, since the script may have set search_path.
const lockedTables = `SELECT pg_catalog.current_database(), n.nspname, r.relname, l.mode <> 'AccessShareLock'
FROM pg_catalog.pg_lock_status() l
JOIN pg_catalog.pg_class c ON c.oid = l.relation
JOIN pg_catalog.pg_class r ON r.oid = coalesce(pg_catalog.pg_partition_root(c.oid)::pg_catalog.oid, c.oid)
JOIN pg_catalog.pg_namespace n ON n.oid = r.relnamespace
WHERE l.pid = pg_catalog.pg_backend_pid() AND l.locktype = 'relation'
AND (l.mode IN ('AccessShareLock', 'RowExclusiveLock') OR l.mode = 'AccessExclusiveLock' AND pg_catalog.age(c.xmin) <= 0)
AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.relpersistence <> 't' AND n.nspname NOT IN ('pg_catalog', 'information_schema')`

// The locks are read behind a savepoint, so that a failure to read them leaves the transaction whole.
const (
	setSavepoint    = "SAVEPOINT freshet_lineage"
	backToSavepoint = "ROLLBACK TO SAVEPOINT freshet_lineage"
)

// watchedPostgres reads its own locks before each commit.
type watchedPostgres struct {
	postgresSession
	used *ledger
}

// watch first tries the query where its failure costs nothing. Many databases speak PostgreSQL's protocol, and lack its locks or savepoints.
func (p postgresSession) watch(ctx context.Context, used *ledger) session {
	if _, err := p.conn.ExecParams(ctx, lockedTables+" LIMIT 0", nil, nil, nil, nil).Close(); err != nil {
		used.gap("the database does not show its locks as PostgreSQL 12 and later do: %v", err)
		return p
	}
	return watchedPostgres{p, used}
}

func (p watchedPostgres) run(ctx context.Context, s statement, result *rowSet) (changed int64, err error) {
	const idle, inTransaction = 'I', 'T'
	switch status := p.conn.TxStatus(); {
	case status == idle && s.usesTables() && s.verb != "DROP" && !s.copiesWithClient:
		return p.runAlone(ctx, s, result)
	case status == inTransaction && (s.verb == "COMMIT" || s.verb == "END"):
		results, err := p.conn.Exec(ctx, setSavepoint+"; "+lockedTables).ReadAll()
		if err != nil {
			err = p.giveUp(ctx, err)
		} else {
			p.note(results[1].Rows)
		}
		if err != nil {
			return 0, err
		}
	}
	return p.postgresSession.run(ctx, s, result)
}

// runAlone runs a statement that is a transaction by itself. BEGIN comes after it, and takes over the transaction that it
// has left open. So it is still outside any block, as a procedure that commits must be. All goes in one exchange, so a
// pooler never sees an open transaction.
func (p watchedPostgres) runAlone(ctx context.Context, s statement, result *rowSet) (changed int64, _ error) {
	parameters, err := p.encodeParameters(ctx, s)
	if err != nil {
		return 0, err
	}
	var batch pgconn.Batch
	batch.ExecParams(s.text, parameters, nil, nil, nil)
	for _, text := range []string{"BEGIN", setSavepoint, lockedTables, "COMMIT"} {
		batch.ExecParams(text, nil, nil, nil, nil)
	}
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := p.conn.ExecBatch(running, &batch)
	if !answers.NextResult() {
		return 0, cmp.Or(answers.Close(), errors.New("the database gave no answer"))
	}
	if changed, err = readPostgres(answers.ResultReader(), result, cancel); err != nil {
		_ = answers.Close() // it has the same error
		return 0, err
	}
	results, err := answers.ReadAll()
	switch {
	case err == nil:
		p.note(results[2].Rows)
	case p.conn.TxStatus() == 'E': // a COMMIT that fails, as for a deferred constraint, leaves no transaction
		if err = p.giveUp(ctx, err); err == nil {
			err = p.conn.Exec(ctx, "COMMIT").Close()
		}
	}
	return changed, err
}

// giveUp makes the transaction usable again after a failure to read the locks. If it cannot, no COMMIT may follow, since that
// would roll back with no error.
func (p watchedPostgres) giveUp(ctx context.Context, failure error) error {
	if p.conn.Exec(ctx, backToSavepoint).Close() != nil {
		return failure
	}
	p.used.gap("the locks of a transaction could not be read: %v", failure)
	return nil
}

func (p watchedPostgres) note(locks [][][]byte) {
	for _, lock := range locks {
		if t := (Table{cmp.Or(p.database, string(lock[0])), string(lock[1]), string(lock[2])}); string(lock[3]) == "t" {
			p.used.write(t)
		} else {
			p.used.read(t)
		}
	}
}
