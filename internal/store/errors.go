package store

import (
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"
	"io"
	"net"
	"os"
	"slices"

	"github.com/lib/pq"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/freshet-dev/freshet/internal/api"
)

// Explain gives a code to the database errors that a caller can do something about, and returns others as they are.
func Explain(err error) error {
	if err == nil || api.CodeOf(err) != "" {
		return err
	}
	if failure, ok := errors.AsType[*pq.Error](err); ok && (failure.Code.Class() == "22" || failure.Code.Class() == "54") {
		return api.Errorf(api.BadInput, "the database cannot store this value: %s", failure.Message) // a date that it cannot hold; a key too long to index
	}
	if errors.Is(err, net.ErrClosed) || errors.Is(err, os.ErrDeadlineExceeded) {
		return api.Errorf(api.Unavailable, "the database is not available: it has stopped answering")
	}
	if isAway(err) {
		return api.Errorf(api.Unavailable, "the database is not available: %w", err)
	}
	return err
}

// isAway reports whether an error is the database's own trouble, and no fault of the statement.
func isAway(err error) bool {
	if failure, ok := errors.AsType[*pq.Error](err); ok {
		// connection, transaction state, resources, shutdown, system
		return slices.Contains([]string{"08", "25", "53", "57", "58"}, string(failure.Code.Class()))
	}
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return slices.Contains([]int{sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN}, failure.Code()&0xff)
	}
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, sqldriver.ErrBadConn) || errors.Is(err, sql.ErrConnDone) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
