package transport

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strconv"
	"sync"

	"github.com/99designs/gqlgen/graphql"
)

// LongText gives its text to write in pieces, each of which is valid UTF-8.
type LongText func(ctx context.Context, write func(piece string) error) error

// longTexts are the strings of one answer that are read only as it is sent. gqlgen builds a whole answer in memory, several
// times over, so each stands there as a mark that no stored text can hold.
type longTexts struct {
	mu    sync.Mutex
	mark  string
	texts []LongText
}

type longTextsKey struct{}

// CanStream reports whether the request's transport can take Streamed texts.
func CanStream(ctx context.Context) bool { return ctx.Value(longTextsKey{}) != nil }

// Streamed returns what a resolver gives in place of a long text.
func Streamed(ctx context.Context, text LongText) string {
	long := ctx.Value(longTextsKey{}).(*longTexts)
	long.mu.Lock()
	defer long.mu.Unlock()
	if long.mark == "" {
		long.mark = rand.Text()
	}
	long.texts = append(long.texts, text)
	return fmt.Sprint(long.mark, len(long.texts)-1, long.mark)
}

// write writes an answer's data with the texts in their places.
func (long *longTexts) write(ctx context.Context, w io.Writer, data []byte) (err error) {
	var quoted bytes.Buffer
	writePiece := func(piece string) error {
		quoted.Reset()
		graphql.MarshalString(piece).MarshalGQL(&quoted)
		_, err := w.Write(quoted.Bytes()[1 : quoted.Len()-1])
		return err
	}
	for i, part := range bytes.Split(data, []byte(long.mark)) {
		if i%2 == 0 {
			_, err = w.Write(part)
		} else {
			index, _ := strconv.Atoi(string(part))
			err = long.texts[index](ctx, writePiece)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
