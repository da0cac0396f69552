// Package dagmirror keeps a local folder the same as a prefix of a bucket, for servers and runners whose DAG folder is there.
//
// What always holds:
//   - The folder changes only after a whole listing, and after every file that it needs has arrived. So a bucket that is away,
//     or a listing that is cut short or empty, removes nothing.
//   - A file appears whole, by a rename. Only files that the mirror wrote are ever removed, and none outside the folder is touched.
//   - Until it has been whole once in this process the folder may be empty or old, and callers must wait for Ready.
package dagmirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/runner/action/s3action"
)

// DefaultPoll is how often the bucket is listed.
const DefaultPoll = 10 * time.Second

const (
	syncLimit    = 10 * time.Minute
	answerLimit  = 30 * time.Second // for the start of each answer
	catchUpLimit = 10 * time.Second // how long a try waits for a bucket that has answered before
)

// IsBucket reports whether a DAG folder is given as a bucket's URL.
func IsBucket(folder string) bool { return strings.Contains(folder, "://") }

// Config is a mirror's settings. Credentials, the region and the endpoint come from where Amazon's SDK looks.
type Config struct {
	URL    string // s3://bucket/prefix or gs://bucket/prefix
	Folder string // by default, one that is the same on every machine
	Poll   time.Duration
	Logger zerolog.Logger
}

// Mirror is a folder that follows a bucket.
type Mirror struct {
	Config
	bucket s3action.Bucket
	prefix string
	reader *s3action.Reader // nil until it is needed, and after a failure
	warned map[string]bool

	ready chan struct{}
	bell  chan struct{}

	mu    sync.Mutex
	next  chan struct{}   // closes when a pass that has yet to begin has ended
	known map[string]bool // the tasks that have had a pass since they were first seen
}

// New checks the settings, and claims the folder. It makes no request.
func New(config Config) (*Mirror, error) {
	scheme, rest, _ := strings.Cut(config.URL, "://")
	name, prefix, _ := strings.Cut(rest, "/")
	prefix = strings.Trim(prefix, "/")
	if scheme != "s3" && scheme != "gs" || name == "" || strings.ContainsAny(name, "@:?") || !filepath.IsLocal(name) || prefix != "" && !isPlainPath(prefix) {
		return nil, errors.New("--dags must be a folder, or a URL such as s3://bucket/dags or gs://bucket/dags")
	}
	m := &Mirror{Config: config, warned: map[string]bool{}, ready: make(chan struct{}), bell: make(chan struct{}, 1), next: make(chan struct{}), known: map[string]bool{}}
	m.Poll = cmp.Or(m.Poll, DefaultPoll)
	if prefix != "" {
		m.prefix = prefix + "/"
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableCompression, transport.ResponseHeaderTimeout, transport.MaxIdleConnsPerHost = true, answerLimit, downloadsAtOnce
	m.bucket = s3action.Bucket{Name: name, Connection: &api.Connection{}, Getenv: os.Getenv, Mask: func(string) {}, Logf: m.Logger.Printf,
		HTTP: &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}
	if scheme == "gs" && os.Getenv("AWS_ENDPOINT_URL_S3")+os.Getenv("AWS_ENDPOINT_URL") == "" {
		m.bucket.Connection.Extra = []byte(`{"endpoint_url": "https://storage.googleapis.com"}`)
	}
	var err error
	if m.Folder == "" {
		m.Folder, err = defaultFolder(name, prefix)
	}
	if err == nil {
		m.Folder, err = filepath.Abs(m.Folder)
	}
	if err == nil {
		err = claim(m.Folder)
	}
	if err != nil {
		return nil, fmt.Errorf("make the mirror of %s: %w: choose another folder with --dags-mirror", m.URL, err)
	}
	return m, nil
}

// Ready closes once the folder has been made the same as the bucket.
func (m *Mirror) Ready() <-chan struct{} { return m.ready }

// Run follows the bucket until ctx ends.
func (m *Mirror) Run(ctx context.Context) error {
	becomeReady := sync.OnceFunc(func() { close(m.ready) })
	for failure := ""; ; {
		m.mu.Lock()
		ended := m.next
		m.next = make(chan struct{})
		m.mu.Unlock()
		switch err := m.sync(ctx); {
		case ctx.Err() != nil:
		case err == nil:
			becomeReady()
			if failure != "" {
				m.Logger.Info().Str("bucket", m.URL).Msg("the DAG folder's bucket can be read again")
			}
			failure = ""
		case cause(err) != failure:
			failure = cause(err)
			m.Logger.Error().Err(err).Str("bucket", m.URL).Msg("cannot read the DAG folder's bucket, so its DAGs stay as they are")
		}
		close(ended)
		select {
		case <-ctx.Done():
			return nil
		case <-m.bell:
		case <-time.After(m.Poll):
		}
	}
}

// cause tells failures apart, without the ID that each request has.
func cause(err error) string {
	text, _, _ := strings.Cut(err.Error(), "RequestID")
	return text
}

// AwaitFiles returns when a try may start. The server may have seen a new DAG or task before this mirror has, so the first try
// of each task waits for a pass that begins after it. If the bucket is away, it goes on with the files that are here.
func (m *Mirror) AwaitFiles(ctx context.Context, work *api.Work) {
	if !strings.HasPrefix(work.DagDir+"/", m.Folder+"/") {
		return
	}
	task := work.DagName + "/" + work.Task.Name
	m.mu.Lock()
	known, passed := m.known[task], m.next
	m.mu.Unlock()
	if known {
		return
	}
	select {
	case m.bell <- struct{}{}:
	default:
	}
	select {
	case <-passed:
	case <-time.After(catchUpLimit):
	case <-ctx.Done():
	}
	select {
	case <-m.ready:
		m.mu.Lock()
		defer m.mu.Unlock()
		m.known[task] = true
	case <-ctx.Done():
	}
}
