package transport

import (
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/freshet-dev/freshet/internal/api"
)

var unzippers = sync.Pool{New: func() any { return new(gzip.Reader) }}

// openBody returns a request's body, unzipped if need be, which gives a MaxBytesError past maxBody on either count.
// The caller calls release once it has read it.
func openBody(w http.ResponseWriter, request *http.Request) (body io.Reader, release func(), err error) {
	body = http.MaxBytesReader(w, request.Body, maxBody)
	switch encoding := strings.ToLower(request.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
		return body, func() {}, nil
	case "gzip", "x-gzip":
		unzipper := unzippers.Get().(*gzip.Reader)
		if err := unzipper.Reset(body); err != nil {
			return nil, nil, api.Errorf(api.BadInput, "the body is not in gzip, as its Content-Encoding says: %w", err)
		}
		return http.MaxBytesReader(w, io.NopCloser(unzipper), maxBody), func() { unzippers.Put(unzipper) }, nil
	default:
		return nil, nil, api.Errorf(api.BadInput, "Content-Encoding must be gzip or be left out, and not be %.40q", encoding)
	}
}
