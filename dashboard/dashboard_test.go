package dashboard

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
)

func get(method, path, encoding string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
	request.Header.Set("Accept-Encoding", encoding)
	Handler("").ServeHTTP(response, request)
	return response
}

func TestEveryViewGetsThePage(t *testing.T) {
	for _, path := range []string{"/", "/runs/12", "/tasks/34", "/dags/a.js", "/dags/%C5%BC%C3%B3%C5%82w/graph", "/../go.mod"} {
		response := get(http.MethodGet, path, "")
		header := response.Header()
		if response.Code != http.StatusOK || !strings.Contains(response.Body.String(), `<div id="root">`) {
			t.Errorf("%s: got %d %.40q", path, response.Code, response.Body)
		}
		if csp := header.Get("Content-Security-Policy"); !strings.Contains(csp, "default-src 'none'") || strings.Contains(csp, "unsafe") {
			t.Errorf("%s has the policy %q", path, csp)
		}
		if header.Get("Cache-Control") != "no-cache" || !strings.HasPrefix(header.Get("Content-Type"), "text/html") {
			t.Errorf("%s has the header %v", path, header)
		}
	}
}

func TestWhatIsNoViewIsRefused(t *testing.T) {
	for _, tt := range []struct {
		method, path string
		want         int
	}{
		{http.MethodGet, "/assets/gone.js", http.StatusNotFound},
		{http.MethodGet, "/assets/../index.html", http.StatusNotFound},
		{http.MethodPost, "/api/v2/lineage", http.StatusNotFound},
		{http.MethodPost, "/", http.StatusMethodNotAllowed},
	} {
		if got := get(tt.method, tt.path, "").Code; got != tt.want {
			t.Errorf("%s %s: got %d, want %d", tt.method, tt.path, got, tt.want)
		}
	}
}

func TestThePagesFilesAreServedInEitherEncoding(t *testing.T) {
	paths := regexp.MustCompile(`/assets/[^"]+`).FindAllString(get(http.MethodGet, "/", "").Body.String(), -1)
	if len(paths) < 2 {
		t.Fatalf("the page names the files %v", paths)
	}
	for _, path := range paths {
		plain, zipped := get(http.MethodGet, path, "br, gzip;q=0"), get(http.MethodGet, path, "deflate, gzip;q=0.5")
		if plain.Header().Get("Content-Encoding") != "" || zipped.Header().Get("Content-Encoding") != "gzip" ||
			!strings.Contains(zipped.Header().Get("Cache-Control"), "immutable") {
			t.Fatalf("%s has the headers %v and %v", path, plain.Header(), zipped.Header())
		}
		reader, err := gzip.NewReader(zipped.Body)
		if err != nil {
			t.Fatal(err)
		}
		if content, err := io.ReadAll(reader); err != nil || len(content) == 0 || string(content) != plain.Body.String() {
			t.Errorf("%s differs between encodings (%v)", path, err)
		}
	}
}
