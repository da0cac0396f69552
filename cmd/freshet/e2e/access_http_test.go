package e2e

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
	browser, bearer := newCookieBrowser(s.Client), "Bearer "+s.Token
	const plain, modern, stream = "application/json", "application/graphql-response+json", "text/event-stream"
	for _, accept := range []string{plain, modern, stream} {
		for _, body := range []string{``, `null`, `{}`, `{"password": "hunter2"`, `{"query": hunter2}`, `["hunter2"]`, `{"query": {"hunter2": 1}}`,
			`{"query": "{version}", "variables": "hunter2"}`, `{"query": "{version}"} hunter2`} {
			answer := browser.send("POST", "/graphql", body, "Authorization", bearer, "Accept", accept).expect(t, 400, "BAD_INPUT")
			if strings.Contains(answer.body, "hunter2") {
				t.Errorf("the answer repeats the body: %s", answer.body)
			}
		}
		mutation := "/graphql?query=" + url.QueryEscape(`mutation { setPool(name: "p", slots: 1) { name } }`)
		browser.send("GET", mutation, "", "Authorization", bearer, "Accept", accept).expect(t, 405)
		browser.send("GET", "/graphql?query={version}", "", "Authorization", bearer, "Accept", accept).expect(t, 200, `"version"`)
		browser.send("POST", "/graphql", `{"query": "{version}"}`, "Authorization", bearer, "Accept", accept, "Content-Type", "text/plain").expect(t, 415)
	}
	for accept, status := range map[string]int{plain: 200, modern: 400} {
		for _, query := range []string{`{`, `{ nothing }`, `query($n: String!) { dag(name: $n) { name } }`, dagChanges} {
			answer := browser.ask(query, nil, "Authorization", bearer, "Accept", accept).expect(t, status, `"errors"`)
			if strings.Contains(answer.body, `"data"`) || answer.header.Get("Content-Type") != accept+"; charset=utf-8" {
				t.Errorf("%s got %s: %s", query, answer.header.Get("Content-Type"), answer.body)
			}
		}
	}
	browser.dial(nil, "hunter2").expectClosed(4400)
	browser.send("PUT", "/graphql", "", "Authorization", bearer).expect(t, 405)
	browser.send("POST", "/auth/session", `{"token": hunter2}`).expect(t, 400)
	expectData(s.Client, `{ pools { name } }`, `{'pools':[]}`)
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
	browser, bearer := cookieBrowser{t, s.URL, client}, "Bearer "+s.Token
	if cookie := browser.signIn(s.Token).expect(t, 204).header.Get("Set-Cookie"); !strings.Contains(cookie, "Secure") {
		t.Errorf("the cookie could travel in the clear: %s", cookie)
	}
	browser.ask(servertest.ApplyDags, servertest.Vars{"source": `{name: a, schedule: "@once", tasks: [{name: t, bash: "echo $FRESHET_SERVER"}]}`}, "Authorization", bearer)
	s.Until("the task to print the server's URL", func() bool {
		return strings.Contains(browser.ask(`{ taskInstances { edges { node { log } } } }`, nil, "Authorization", bearer).body, s.URL)
	})
	browser.Client = writeCertificate(t, files, time.Now())
	browser.dial(nil, servertest.Vars{"Authorization": bearer}).watch()

	config := s.Config
	config.Data, config.TLS.Key = t.TempDir(), ""
	if _, err := server.Start(t.Context(), config); err == nil || !strings.Contains(err.Error(), "--tls-key") {
		t.Errorf("with no key, got %v", err)
	}
}
