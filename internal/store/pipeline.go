package store

import (
	"cmp"
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/lib/pq"

	"github.com/freshet-dev/freshet/internal/api"
)

// pipeline sends many statements to PostgreSQL in one round trip. Those whose results no one needs wait for one that is
// needed, or for the commit.
//
// lib/pq takes several statements only as one text with no parameters. So each is prepared with PREPARE, and run with
// EXECUTE and its values as quoted literals, which PostgreSQL types just as it would parameters.
type pipeline struct {
	conn *sql.Conn

	names   map[string]string // of the prepared statements, by their text
	pending []byte
	results int  // how many of the pending statements return rows
	unsure  bool // names has a statement that may not have reached the server
	trips   int  // since the transaction opened
}

const (
	maxPipelineArgs  = 256     // a statement with more is rare, and is planned afresh
	maxPipelineBytes = 1 << 20 // no more than this waits to be sent
)

// add appends a statement.
func (p *pipeline) add(query string, args []any, keep bool) (err error) {
	name := p.names[query]
	if name == "" && keep && len(args) <= maxPipelineArgs && len(p.names) < maxPrepared {
		name, p.unsure = "s"+strconv.Itoa(len(p.names)), true
		p.names[query] = name
		p.pending = fmt.Appendf(p.pending, "PREPARE %s AS %s;", name, query)
	}
	text := p.pending
	if name == "" {
		text, err = appendInlined(text, query, args)
	} else {
		text, err = appendExecute(text, name, args)
	}
	if err == nil {
		p.pending = append(text, ';')
	}
	return err
}

// addCheck appends a SELECT that is run for its effect, or for the error that it may raise.
func (p *pipeline) addCheck(query string, args ...any) error {
	err := p.add(query, args, true)
	if err == nil {
		p.results++
	}
	return err
}

func (p *pipeline) take() (text string, results int) {
	text, results = string(p.pending), p.results
	p.pending, p.results, p.trips = p.pending[:0], 0, p.trips+1
	if cap(p.pending) > 2*maxPipelineBytes {
		p.pending = nil
	}
	return text, results
}

// exec sends what is pending, and returns the result of the last statement.
func (p *pipeline) exec() (sql.Result, error) {
	text, _ := p.take()
	result, err := p.conn.ExecContext(context.Background(), text)
	p.unsure = p.unsure && err != nil
	return result, err
}

// query sends what is pending, and returns the rows of the last statement.
func (p *pipeline) query() (*sql.Rows, error) {
	text, skip := p.take()
	rows, err := p.conn.QueryContext(context.Background(), text)
	for ; err == nil && skip > 0; skip-- {
		for rows.Next() {
			continue
		}
		if !rows.NextResultSet() {
			err = cmp.Or(rows.Err(), sqldriver.ErrBadConn)
		}
	}
	if err != nil {
		return nil, err
	}
	p.unsure = false
	return rows, nil
}

// rollback abandons the transaction and what is pending.
func (p *pipeline) rollback() error {
	p.pending, p.results = p.pending[:0], 0
	if p.unsure {
		clear(p.names)
		p.pending = append(p.pending, "ROLLBACK; DEALLOCATE ALL"...)
	} else if p.trips > 0 {
		p.pending = append(p.pending, "ROLLBACK"...)
	} else {
		return nil
	}
	_, err := p.exec()
	return err
}

func appendExecute(text []byte, name string, args []any) (_ []byte, err error) {
	text = append(append(text, "EXECUTE "...), name...)
	for i, arg := range args {
		text, err = appendLiteral(append(text, "(,"[min(i, 1)]), arg)
		if err != nil {
			return nil, err
		}
	}
	if len(args) > 0 {
		text = append(text, ')')
	}
	return text, nil
}

// appendInlined puts values in the places of $1, $2 and so on. Our statements have no other dollar sign.
func appendInlined(text []byte, query string, args []any) (_ []byte, err error) {
	for {
		before, after, found := strings.Cut(query, "$")
		text = append(text, before...)
		if !found {
			return text, nil
		}
		query = strings.TrimLeft(after, "0123456789")
		number, _ := strconv.Atoi(after[:len(after)-len(query)])
		if number < 1 || number > len(args) {
			return nil, fmt.Errorf("a statement has a dollar sign that stands for none of its %d values", len(args))
		}
		text, err = appendLiteral(text, args[number-1])
		if err != nil {
			return nil, err
		}
	}
}

var errNUL = api.Errorf(api.BadInput, "the database cannot store this value: it has a NUL character")

func appendLiteral(text []byte, arg any) ([]byte, error) {
	switch value := arg.(type) {
	case nil:
		return append(text, "NULL"...), nil
	case int64:
		return append(strconv.AppendInt(append(text, '\''), value, 10), '\''), nil
	case float64, bool:
		return fmt.Appendf(text, "'%v'", value), nil
	case time.Time:
		return append(append(append(text, '\''), pq.FormatTimestamp(value)...), '\''), nil
	case []byte:
		if value == nil {
			return appendLiteral(text, nil)
		}
		return append(hex.AppendEncode(append(text, ` E'\\x`...), value), '\''), nil
	case json.RawMessage:
		return appendLiteral(text, string(value))
	case string:
		if strings.IndexByte(value, 0) >= 0 { // which would end the whole text
			return nil, errNUL
		}
		return append(text, pq.QuoteLiteral(value)...), nil
	}
	plain, err := sqldriver.DefaultParameterConverter.ConvertValue(arg)
	if err != nil {
		return nil, err
	}
	return appendLiteral(text, plain)
}
