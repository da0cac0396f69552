package servertest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// Inbox is a receiver that answers with a status that the test sets.
type Inbox struct {
	*httptest.Server
	t       *testing.T
	Status  atomic.Int32
	Letters chan Letter
}

// Letter is one request that an Inbox received.
type Letter struct {
	Path     string
	Header   http.Header
	Body     []byte
	Accepted bool
}

// NewInbox starts a receiver that stops with the test.
func NewInbox(t *testing.T) *Inbox {
	in := &Inbox{t: t, Letters: make(chan Letter, 1000)}
	in.Status.Store(http.StatusNoContent)
	in.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		status := int(in.Status.Load())
		in.Letters <- Letter{request.URL.Path, request.Header, body, status/100 == 2}
		w.Header().Set("Location", "/moved")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, "nothing at "+request.URL.Path)
	}))
	t.Cleanup(in.Close)
	return in
}

// Next waits for the next request.
func (in *Inbox) Next() Letter {
	in.t.Helper()
	select {
	case l := <-in.Letters:
		return l
	case <-time.After(Patience):
		in.t.Fatal("no message came")
		return Letter{}
	}
}

// Expect skips refused attempts, and returns the last message.
func (in *Inbox) Expect(texts ...string) (l Letter) {
	in.t.Helper()
	for _, text := range texts {
		for l = in.Next(); !l.Accepted; {
			l = in.Next()
		}
		var body struct{ Text string }
		_ = json.Unmarshal(l.Body, &body)
		if !strings.HasPrefix(body.Text, text) {
			in.t.Fatalf("got %s, want %q", l.Body, text)
		}
	}
	return l
}

// SetWebhook is the operation that takes a WebhookInput.
const SetWebhook = `mutation($input: WebhookInput!) { setWebhook(input: $input) { secret } }`

// WebhookInput returns the variables of SetWebhook.
func WebhookInput(fields Vars) Vars {
	fields["name"] = "hook"
	return Vars{"input": fields}
}
