// Package logs puts a try's log together from its stored chunks.
package logs

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/logchunk"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/internal/api"
)

// Read returns the whole logs of tries, in one query.
func Read(ctx context.Context, db *ent.Client, tries []api.TryRef) ([]string, error) {
	chunks, err := db.LogChunk.Query().Where(ofTries(tries)).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read logs: %w", err)
	}
	slices.SortFunc(chunks, func(a, b *ent.LogChunk) int { return a.Position - b.Position })
	byTry := map[api.TryRef][]*ent.LogChunk{}
	for _, chunk := range chunks {
		try := api.TryRef{InstanceID: chunk.InstanceID, TryNumber: chunk.TryNumber}
		byTry[try] = append(byTry[try], chunk)
	}
	texts := make([]string, len(tries))
	for i, try := range tries {
		data, _ := join(byTry[try], 0)
		texts[i] = text(data)
	}
	return texts, nil
}

func ofTries(tries []api.TryRef) predicate.LogChunk {
	byNumber := map[int][]int{}
	for _, try := range tries {
		byNumber[try.TryNumber] = append(byNumber[try.TryNumber], try.InstanceID)
	}
	var wanted []predicate.LogChunk
	for number, ids := range byNumber {
		wanted = append(wanted, logchunk.And(logchunk.InstanceIDIn(ids...), logchunk.TryNumber(number)))
	}
	return logchunk.Or(wanted...)
}

// Extent is how much of a try's log is stored, and the position of its end.
type Extent struct {
	InstanceID int `json:"instance_id"`
	TryNumber  int `json:"try_number"`
	Bytes      int `json:"bytes"`
	End        int `json:"log_end"`
}

// Extents measures the logs of tries, in one query that reads none of them.
func Extents(ctx context.Context, db *ent.Client, tries []api.TryRef) (map[api.TryRef]Extent, error) {
	var rows []Extent
	err := db.LogChunk.Query().Where(ofTries(tries)).Modify(func(s *sql.Selector) {
		s.Select(logchunk.FieldInstanceID, logchunk.FieldTryNumber).GroupBy(logchunk.FieldInstanceID, logchunk.FieldTryNumber).
			AppendSelectExprAs(sql.Raw("sum(length(data))"), "bytes").AppendSelectExprAs(sql.Raw(`max("position" + length(data))`), "log_end")
	}).Scan(ctx, &rows)
	extents := map[api.TryRef]Extent{}
	for _, row := range rows {
		extents[api.TryRef{InstanceID: row.InstanceID, TryNumber: row.TryNumber}] = row
	}
	return extents, err
}

// Stream gives write a log in pieces, at least up to a position.
func Stream(ctx context.Context, db *ent.Client, try api.TryRef, end int, write func(string) error) error {
	for position := 0; position < end; {
		more, next, err := After(ctx, db, try, position, true)
		if err != nil || next == position {
			return err
		}
		if err := write(more); err != nil {
			return err
		}
		position = next
	}
	return nil
}

// After returns some more of a log, and the position from which to go on.
// Unless the try has ended, it holds back a character of which only the first bytes have come.
func After(ctx context.Context, db *ent.Client, try api.TryRef, position int, ended bool) (more string, end int, _ error) {
	piece, err := Next(ctx, db, try, position, ended)
	return piece.Text, piece.End, err
}

// Piece is part of a log.
type Piece struct {
	Text  string
	End   int // the position from which to go on
	Times []*Arrival
}

// Arrival says when the lines of a piece reached the server, from one of them on.
type Arrival struct {
	Line int
	At   time.Time
}

// Next is After, with the times.
func Next(ctx context.Context, db *ent.Client, try api.TryRef, position int, ended bool) (Piece, error) {
	const most = 8 // of up to 1 MiB each
	chunks, err := db.LogChunk.Query().Where(logchunk.InstanceID(try.InstanceID), logchunk.TryNumber(try.TryNumber), endsAfter(position)).
		Order(logchunk.ByPosition()).Limit(most).All(ctx)
	if err != nil {
		return Piece{End: position}, fmt.Errorf("read a log: %w", err)
	}
	piece := Piece{End: position}
	var data []byte
	breaks := 0
	for _, chunk := range chunks {
		line := breaks
		if len(data) > 0 && data[len(data)-1] != '\n' { // that line began in the chunk before
			line++
		}
		more, end := join([]*ent.LogChunk{chunk}, piece.End)
		if chunk.At != nil && len(more) > 0 {
			piece.Times = append(piece.Times, &Arrival{line, *chunk.At})
		}
		data, piece.End, breaks = append(data, more...), end, breaks+bytes.Count(more, []byte("\n"))
	}
	for back := 1; back < utf8.UTFMax && back <= len(data) && (!ended || len(chunks) == most); back++ {
		if tail := data[len(data)-back:]; utf8.RuneStart(tail[0]) && !utf8.FullRune(tail) {
			data, piece.End = data[:len(data)-back], piece.End-back
			break
		}
	}
	piece.Text = text(data)
	return piece, nil
}

func endsAfter(position int) predicate.LogChunk {
	return func(s *sql.Selector) {
		s.Where(sql.P(func(b *sql.Builder) {
			b.WriteString(s.C(logchunk.FieldPosition) + " + length(" + s.C(logchunk.FieldData) + ") > ").Arg(position)
		}))
	}
}

func join(chunks []*ent.LogChunk, from int) (data []byte, end int) {
	end = from
	for _, chunk := range chunks {
		if chunk.Position > end {
			data = fmt.Appendf(data, "\n[… %d bytes of this log were cut …]\n", chunk.Position-end)
			end = chunk.Position
		}
		if fresh := chunk.Position + len(chunk.Data) - end; fresh > 0 {
			data, end = append(data, chunk.Data[len(chunk.Data)-fresh:]...), end+fresh
		}
	}
	return data, end
}

func text(data []byte) string { return strings.ToValidUTF8(string(data), "\uFFFD") }
