// Package webhook says which events a webhook is sent, and words and signs its messages as Standard Webhooks does.
package webhook

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
)

// Filter picks events. An empty list lets all through.
type Filter struct{ Kinds, Dags, States, Datasets []string }

// Passes reports whether an event is to be sent.
func (f Filter) Passes(e *api.Event) bool {
	oneOf := func(list []string, value string) bool { return len(list) == 0 || slices.Contains(list, value) }
	return oneOf(f.Kinds, string(e.Kind)) && oneOf(f.States, e.State) && (len(f.Dags) == 0 || e.Concerns(f.hasDag)) &&
		(len(f.Datasets) == 0 || slices.ContainsFunc(e.DatasetURIs(), f.hasDataset))
}

func (f Filter) hasDag(name string) bool { return authz.MatchesAny(f.Dags, name) }

// hasDataset reports whether a pattern fits a URI, as it is written or as a dataset's URI would be spelled.
func (f Filter) hasDataset(uri string) bool {
	return uri != "" && slices.ContainsFunc(f.Datasets, func(pattern string) bool {
		normal, _ := dataseturi.Normalize(pattern) // it is empty for what cannot be a URI, and so fits none
		return authz.MatchesAny([]string{pattern, dataseturi.Fold(uri, pattern), normal}, uri)
	})
}

// Shown returns an event as it is sent: that of a failed run has its task's error.
// A webhook for some DAGs is told of others no more than a viewer of those would be.
func (f Filter) Shown(e *api.Event) *api.Event {
	if e.Message == "" && e.Detail != nil && e.Detail.Cause != "" {
		e = new(*e)
		e.Message = e.Detail.Cause
	}
	if len(f.Dags) == 0 {
		return e
	}
	return authz.HideInEvent(e, f.hasDag)
}

const maxText = 2000 // bytes in a URL or a pattern

// Check refuses a filter that is too large, or that no event could pass because of how it is spelt.
func (f Filter) Check() error {
	if max(len(f.Kinds), len(f.States), len(f.Datasets)) > authz.MaxPatterns {
		return api.Errorf(api.LimitExceeded, "a webhook's filter may list at most %d kinds, states or datasets", authz.MaxPatterns)
	}
	for _, state := range f.States {
		if !slices.Contains(api.EventStates, state) {
			return api.InField("states", api.Errorf(api.BadInput, "%.60q is not the name of a state: write one of these, in capitals: %s",
				state, strings.Join(api.EventStates, ", ")))
		}
	}
	for _, pattern := range f.Datasets {
		if pattern == "" || len(pattern) > maxText || strings.ContainsRune(pattern, 0) {
			return api.Errorf(api.BadInput, "%.60q is not a pattern of datasets: write a URI, with * for any text", pattern)
		}
	}
	return authz.CheckPatterns(f.Dags)
}

// Target is what is stored encrypted of a webhook.
type Target struct {
	URL    string `json:"url"`
	Secret string `json:"secret"`
}

// Origin returns the part of a URL that may be shown, and refuses one that cannot be posted to without repeating it.
func Origin(address string) (string, error) {
	parsed, err := url.Parse(address)
	if err != nil || len(address) > maxText || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		return "", api.Errorf(api.BadInput, "the URL must start with https:// or http://, name a host, and be at most %d bytes", maxText)
	}
	return parsed.Scheme + "://" + parsed.Host, nil
}

const secretPrefix = "whsec_"

// NewSecret returns a random signing secret.
func NewSecret() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it cannot fail
	return secretPrefix + base64.StdEncoding.EncodeToString(key)
}

// Key returns the key that a signing secret holds.
func Key(secret string) ([]byte, error) {
	encoded, marked := strings.CutPrefix(secret, secretPrefix)
	key, err := base64.StdEncoding.DecodeString(encoded)
	if !marked || err != nil || len(key) < 24 || len(key) > 64 {
		return nil, api.Errorf(api.BadInput, "a signing secret is %s and then 24 to 64 bytes in base64: leave it out to have one made", secretPrefix)
	}
	return key, nil
}

// Sign returns the headers by which a receiver knows a message to be ours, and recent.
func Sign(key []byte, id string, at time.Time, body []byte) http.Header {
	seconds := strconv.FormatInt(at.Unix(), 10)
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(id + "." + seconds + "."))
	mac.Write(body)
	return http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {seconds}, "Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))}}
}

// message has the fields of the API's Event, and leaves out those that do not apply.
type message struct {
	ID             string        `json:"id"`
	Text           string        `json:"text"`
	Cursor         string        `json:"cursor"`
	Kind           api.EventKind `json:"kind"`
	At             time.Time     `json:"at"`
	State          string        `json:"state,omitempty"`
	DagName        string        `json:"dagName,omitempty"`
	RunID          int           `json:"runId,omitempty,string"`
	RunName        string        `json:"runName,omitempty"`
	TaskInstanceID int           `json:"taskInstanceId,omitempty,string"`
	TaskName       string        `json:"taskName,omitempty"`
	MapIndex       *int          `json:"mapIndex,omitempty"`
	TryNumber      *int          `json:"tryNumber,omitempty"`
	DatasetURI     string        `json:"datasetUri,omitempty"`
	Readers        []string      `json:"readers,omitempty"`
	Message        string        `json:"message,omitempty"`
	CheckName      string        `json:"checkName,omitempty"`
	Owner          string        `json:"owner,omitempty"`
	URL            string        `json:"url,omitempty"`
}

// About is what a message tells beside its event.
type About struct {
	Owner     string // who answers for what has gone wrong, if anything has
	PublicURL string // where people reach the dashboard
}

// Body words the message for an event.
func Body(id string, e *api.Event, about About) ([]byte, error) {
	m := message{ID: id, Owner: about.Owner, URL: link(e, about.PublicURL), Cursor: e.Cursor(), Kind: e.Kind, At: e.At.UTC(), State: e.State, DagName: e.DagName, RunID: e.RunID,
		RunName: e.RunName, TaskInstanceID: e.InstanceID, TaskName: e.TaskName, DatasetURI: e.DatasetURI, Message: e.Message}
	if e.InstanceID != 0 {
		m.MapIndex, m.TryNumber = &e.MapIndex, &e.TryNumber
	}
	if e.Detail != nil {
		m.Readers, m.CheckName = e.Detail.Readers, e.Detail.Check
	}
	m.Text = summary(e)
	if m.Owner != "" {
		m.Text += " (owner: " + chatMarkup.Replace(m.Owner) + ")"
	}
	if m.URL != "" {
		m.Text += " " + m.URL
	}
	return json.Marshal(m)
}

// IsAlert reports whether an event tells of something that has gone wrong.
func IsAlert(e *api.Event) bool {
	return e.Kind == api.SLAMissEvent || e.Kind == api.SLARiskEvent ||
		e.State == string(api.Failed) || e.State == string(api.UpForRetry) || e.State == string(api.CheckWarned)
}

// link returns the dashboard's page for an event, or "" if it has none.
func link(e *api.Event, publicURL string) string {
	switch {
	case publicURL == "" || e.State == api.Deleted:
		return ""
	case e.InstanceID != 0:
		return publicURL + "/tasks/" + strconv.Itoa(e.InstanceID)
	case e.DatasetURI != "":
		return publicURL + "/datasets/view?uri=" + url.QueryEscape(e.DatasetURI)
	case e.RunID != 0:
		return publicURL + "/runs/" + strconv.Itoa(e.RunID)
	case e.DagName != "":
		return publicURL + "/dags/" + url.PathEscape(e.DagName)
	}
	return ""
}

// chatMarkup keeps a task's error from becoming a link or a mention in a chat.
var chatMarkup = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func summary(e *api.Event) string {
	subject := strings.TrimSuffix(e.DagName+"/"+e.TaskName, "/")
	words := slices.DeleteFunc([]string{cmp.Or(e.State, string(e.Kind)), e.DatasetURI, subject, e.RunName}, func(word string) bool { return word == "" })
	return chatMarkup.Replace(strings.TrimSuffix(strings.Join(words, " ")+": "+e.Message, ": "))
}
