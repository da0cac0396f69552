package dagmirror

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/awstest"
)

func TestMain(m *testing.M) {
	awstest.Isolate()
	os.Exit(m.Run())
}

// faulty is a bucket with one key on each page, which can fail in ways that a real one cannot be made to.
type faulty struct {
	sync.Mutex
	objects map[string]string
	fault   string
	gets    int
}

func (f *faulty) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	f.Lock()
	defer f.Unlock()
	if key, isObject := strings.CutPrefix(request.URL.Path, "/b/"); isObject && key != "" {
		f.gets++
		if f.fault == "an object is refused" {
			w.WriteHeader(http.StatusForbidden)
		} else if f.fault != "an object is cut" {
			fmt.Fprint(w, f.objects[key])
		}
		return
	}
	after := request.URL.Query().Get("continuation-token")
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(f.objects)), func(key string) bool { return key <= after })
	if len(keys) == 0 || f.fault == "the listing is empty" {
		fmt.Fprint(w, "<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>")
		return
	}
	contents := fmt.Sprintf(`<Contents><Key>%s</Key><ETag>"%x"</ETag><Size>%d</Size></Contents>`, keys[0], sha256.Sum256([]byte(f.objects[keys[0]])), len(f.objects[keys[0]]))
	switch fault := map[bool]string{true: f.fault}[after != ""]; fault {
	case "a page is refused":
		w.WriteHeader(http.StatusForbidden)
	case "a page is blank":
	case "a page is cut":
		fmt.Fprint(w, "<ListBucketResult><IsTruncated>false</IsTruncated>"+contents)
	case "a page has no token":
		fmt.Fprint(w, "<ListBucketResult><IsTruncated>true</IsTruncated>"+contents+"</ListBucketResult>")
	default:
		fmt.Fprintf(w, "<ListBucketResult><IsTruncated>%t</IsTruncated><NextContinuationToken>%s</NextContinuationToken>%s</ListBucketResult>", len(keys) > 1, keys[0], contents)
	}
}

func newMirror(t *testing.T, bucket *faulty) *Mirror {
	server := httptest.NewServer(bucket)
	t.Cleanup(server.Close)
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	m, err := New(Config{URL: "s3://b/p", Folder: filepath.Join(t.TempDir(), "dags")})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// filesOf returns the files in and beside a mirror, by the keys that they would have.
func filesOf(m *Mirror) map[string]string {
	files := map[string]string{}
	_ = filepath.WalkDir(filepath.Dir(m.Folder), func(path string, entry fs.DirEntry, _ error) error {
		if text, err := os.ReadFile(path); err == nil && !strings.Contains(path, ownFolder) {
			files["p"+strings.TrimPrefix(path, m.Folder)] = string(text)
		}
		return nil
	})
	return files
}

func TestAFailureChangesNothing(t *testing.T) {
	before := map[string]string{"p/a": "1", "p/b": "1", "p/c": "1", "p/d": "1"}
	bucket := &faulty{objects: before}
	m := newMirror(t, bucket)
	if err := m.sync(t.Context()); err != nil {
		t.Fatal(err)
	}
	bucket.objects = map[string]string{"p/a": "2", "p/b": "2", "p/c": "2"}
	for _, bucket.fault = range []string{"the listing is empty", "a page is refused", "a page is blank", "a page is cut", "a page has no token", "an object is refused", "an object is cut"} {
		if err := m.sync(t.Context()); err == nil || !maps.Equal(filesOf(m), before) {
			t.Errorf("when %s, the error is %v and the files are %v", bucket.fault, err, filesOf(m))
		}
	}
}

func TestTheFolderFollowsRandomChanges(t *testing.T) {
	bucket, random := &faulty{}, rand.New(rand.NewPCG(1, 2))
	m := newMirror(t, bucket)
	for range 60 {
		bucket.objects = map[string]string{"p/kept": "0"}
		for _, name := range []string{"a", "b"} { // each is missing, a file, or a folder
			if key := []string{"", name, name + "/x", name + "/x/y"}[random.IntN(4)]; key != "" {
				bucket.objects["p/"+key] = fmt.Sprint(random.IntN(2))
			}
		}
		_ = os.WriteFile(filepath.Join(m.Folder, "kept"), []byte("edited here"), 0o600)
		if err := m.sync(t.Context()); err != nil || !maps.Equal(filesOf(m), bucket.objects) {
			t.Fatalf("got %v and %v, want %v", err, filesOf(m), bucket.objects)
		}
		gets := bucket.gets
		if err := m.sync(t.Context()); err != nil || bucket.gets != gets {
			t.Fatalf("with no change, a pass gave %v and fetched %d objects", err, bucket.gets-gets)
		}
	}
}

func TestOnlyPlainKeysBecomeFiles(t *testing.T) {
	m := newMirror(t, &faulty{objects: map[string]string{"p/../out": "x", "p//root": "x", "p/d": "x", "p/d/": "", "p/d/f": "1", "p/" + recordFile: "x", "q/other": "x"}})
	if err := m.sync(t.Context()); err != nil || !maps.Equal(filesOf(m), map[string]string{"p/d/f": "1"}) {
		t.Errorf("got %v and %v", err, filesOf(m))
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	used := t.TempDir()
	_ = os.WriteFile(filepath.Join(used, "mine.py"), nil, 0o600)
	for url, want := range map[string]string{"s3://b/p": "is not empty", "ftp://b/p": "must be", "s3:///p": "must be", "s3://b/../p": "must be", "s3://key:secret@b/p": "must be"} {
		if _, err := New(Config{URL: url, Folder: used}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q", url, err, want)
		}
	}
}
