package access_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"math/big"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestHTTPFollowsItsSpecificationAndRepeatsNoBody(t *testing.T) {
	t.Parallel()
	var logged bytes.Buffer
	s := servertest.Start(t, "", servertest.Slots(0), func(c *server.Config) { c.Logger = zerolog.New(zerolog.SyncWriter(&logged)) })
	browser, bearer := s.NewBrowser(), "Bearer "+s.Token
	const plain, modern, stream = "application/json", "application/graphql-response+json", "text/event-stream"
	for _, accept := range []string{plain, modern, stream} {
		for _, body := range []string{``, `null`, `{}`, `{"password": "hunter2"`, `{"query": hunter2}`, `["hunter2"]`, `{"query": {"hunter2": 1}}`,
			`{"query": "{version}", "variables": "hunter2"}`, `{"query": "{version}"} hunter2`} {
			answer := browser.Send("POST", "/graphql", body, "Authorization", bearer, "Accept", accept).Expect(t, 400, "BAD_INPUT")
			if strings.Contains(answer.Body, "hunter2") {
				t.Errorf("the answer repeats the body: %s", answer.Body)
			}
		}
		mutation := "/graphql?query=" + url.QueryEscape(`mutation { setPool(name: "p", slots: 1) { name } }`)
		browser.Send("GET", mutation, "", "Authorization", bearer, "Accept", accept).Expect(t, 405)
		browser.Send("GET", "/graphql?query={version}", "", "Authorization", bearer, "Accept", accept).Expect(t, 200, `"version"`)
		browser.Send("POST", "/graphql", `{"query": "{version}"}`, "Authorization", bearer, "Accept", accept, "Content-Type", "text/plain").Expect(t, 415)
	}
	for accept, status := range map[string]int{plain: 200, modern: 400} {
		for _, query := range []string{`{`, `{ nothing }`, `query($n: String!) { dag(name: $n) { name } }`, dagChanges} {
			answer := browser.Ask(query, nil, "Authorization", bearer, "Accept", accept).Expect(t, status, `"errors"`)
			if strings.Contains(answer.Body, `"data"`) || answer.Header.Get("Content-Type") != accept+"; charset=utf-8" {
				t.Errorf("%s got %s: %s", query, answer.Header.Get("Content-Type"), answer.Body)
			}
		}
	}
	browser.Dial(nil, "hunter2").ExpectClosed(4400)
	browser.Send("PUT", "/graphql", "", "Authorization", bearer).Expect(t, 405)
	browser.Send("POST", "/auth/session", `{"token": hunter2}`).Expect(t, 400)
	s.ExpectData(`{ pools { name } }`, `{'pools':[]}`)
	s.Stop()
	if strings.Contains(logged.String(), "hunter2") {
		t.Errorf("the log repeats a body: %s", &logged)
	}
}

// writeCertificate makes one for localhost, and returns a client that trusts only it.
func writeCertificate(t *testing.T, files server.TLS, modified time.Time) *http.Client {
	t.Helper()
	key, err1 := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{"localhost"}, NotAfter: time.Now().Add(time.Hour)}
	cert, err2 := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, err3 := x509.MarshalPKCS8PrivateKey(key)
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	if err := errors.Join(err1, err2, err3, os.WriteFile(files.Key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600),
		os.WriteFile(files.Cert, text, 0o600), os.Chtimes(files.Cert, modified, modified)); err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(text)
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}}
}

func TestTLSServesUnderTheCertifiedNameAndFollowsARenewal(t *testing.T) {
	t.Parallel()
	files := server.TLS{Cert: filepath.Join(t.TempDir(), "cert.pem"), Key: filepath.Join(t.TempDir(), "key.pem")}
	client := writeCertificate(t, files, time.Now().Add(-time.Hour))
	s := servertest.Start(t, "", func(c *server.Config) { c.TLS = files })
	if !strings.HasPrefix(s.URL, "https://localhost:") {
		t.Fatalf("the URL is %s", s.URL)
	}
	browser, bearer := servertest.Browser{T: t, Base: s.URL, Client: client}, "Bearer "+s.Token
	if cookie := browser.SignIn(s.Token).Expect(t, 204).Header.Get("Set-Cookie"); !strings.Contains(cookie, "Secure") {
		t.Errorf("the cookie could travel in the clear: %s", cookie)
	}
	browser.Ask(servertest.ApplyDags, servertest.Vars{"source": `{name: a, schedule: "@once", tasks: [{name: t, bash: "echo $FRESHET_SERVER"}]}`}, "Authorization", bearer)
	s.Until("the task to print the server's URL", func() bool {
		return strings.Contains(browser.Ask(`{ taskInstances { edges { node { log } } } }`, nil, "Authorization", bearer).Body, s.URL)
	})
	browser.Client = writeCertificate(t, files, time.Now())
	browser.Dial(nil, servertest.Vars{"Authorization": bearer}).Watch()

	config := s.Config
	config.Data, config.TLS.Key = t.TempDir(), ""
	if _, err := server.Start(t.Context(), config); err == nil || !strings.Contains(err.Error(), "--tls-key") {
		t.Errorf("with no key, got %v", err)
	}
}
