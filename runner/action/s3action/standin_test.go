package s3action

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"testing"

	"github.com/freshet-dev/freshet/internal/connection"
	"github.com/freshet-dev/freshet/internal/testkit/awstest"
)

func TestMain(m *testing.M) {
	awstest.Isolate()
	os.Exit(m.Run())
}

// inProcess answers every request itself, whatever its host, so that none leaves the test.
type inProcess http.HandlerFunc

func (h inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	h(answer, r)
	return answer.Result(), nil
}

// search looks for a key in the bucket "lake", whose server and connection are given.
type search struct {
	t          *testing.T
	server     http.HandlerFunc
	bucket     string
	connection string
	env        map[string]string // the task's, over that of the process
	masked     []string
}

func (s *search) find(pattern string) (string, error) {
	s.t.Helper()
	c, err := connection.Parse("c", cmp.Or(s.connection, "aws://KEY:secret@"))
	if err != nil {
		s.t.Fatal(err)
	}
	return Bucket{
		Name: cmp.Or(s.bucket, "lake"), Connection: c, Logf: s.t.Logf,
		Getenv: func(name string) string { return cmp.Or(s.env[name], os.Getenv(name)) },
		Mask:   func(secret string) { s.masked = append(s.masked, secret) },
		HTTP: &http.Client{
			Transport:     inProcess(s.server),
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}.Find(s.t.Context(), pattern, "*")
}

// The answers have the forms that Amazon's API references give.

func listing(w http.ResponseWriter, key, next string) {
	fmt.Fprintf(w, `<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/"><IsTruncated>%t</IsTruncated>
		<Contents><Key>%s</Key></Contents><NextContinuationToken>%s</NextContinuationToken></ListBucketResult>`, next != "", key, next)
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>No.</Message></Error>", code)
}

var credentialScope = regexp.MustCompile(`Credential=([^/]+)/\d{8}/([^/]+)/`)

// signer returns the access key and the region that a request is signed for.
func signer(r *http.Request) (key, region string) {
	if match := credentialScope.FindStringSubmatch(r.Header.Get("Authorization")); match != nil {
		return match[1], match[2]
	}
	return "nobody", ""
}
