package action

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/runner/action/httpaction"
)

func webServer(t *testing.T, secure bool) *httptest.Server {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		value := r.URL.Query().Get("v")
		switch r.URL.Path {
		case "/status":
			status, _ := strconv.Atoi(value)
			http.Error(w, "because", status)
		case "/go":
			http.Redirect(w, r, value, http.StatusTemporaryRedirect)
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		case "/large":
			_, _ = w.Write(make([]byte, 2*httpaction.MaxResponseBytes)) // the client leaves early
		case "/say":
			fmt.Fprint(w, value)
		case "/who":
			user, password, _ := r.BasicAuth()
			fmt.Fprintf(w, "%s %t %s %s", user, password == rigSecret, r.Header.Get("X-Key"), r.Referer())
		default:
			body, _ := io.ReadAll(r.Body)
			fmt.Fprintf(w, "%s %s %s %s", r.Method, r.URL.Path, r.Header.Get("Content-Type"), body)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if secure {
		server.StartTLS()
	} else {
		server.Start()
	}
	t.Cleanup(server.Close)
	return server
}

// rigCertificate returns the secure web server's certificate, which is good for 127.0.0.1, and its key.
func rigCertificate(t *testing.T) string {
	pair := webServer(t, true).TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	rigCheck(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})) +
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
}

func (r *rig) http(spec dag.HTTP) *rigRun {
	r.t.Helper()
	return r.run(dag.Action{HTTP: &spec})
}

func TestHTTP(t *testing.T) {
	t.Parallel()
	r, base := newRig(t), webServer(t, false).URL
	r.http(dag.HTTP{URL: base + "/a/{{ ds }}"}).returns(`"GET /a/2024-03-01  "`)
	r.http(dag.HTTP{URL: base + "/say?v={{ params.odd }}"}).returns(rigOdd)
	r.http(dag.HTTP{URL: base, Body: []byte(`{"n":"{{ params.n }}"}`)}).returns(`"POST / application/json {\"n\":3}"`)
	r.http(dag.HTTP{URL: base, Method: "put", Body: []byte(`"n={{ params.n }}"`)}).returns(`"PUT /  n=3"`)
	r.http(dag.HTTP{URL: base + "/status?v=503"}).ends(api.Errored, "503 Service Unavailable").logged("because")
	r.http(dag.HTTP{URL: base + "/say?v=[1]", Check: "response.json()[0] == 1"}).returns(`"[1]"`)
	r.http(dag.HTTP{URL: base + "/say?v=[2]", Check: "response.json()[0] == 1"}).ends(api.Errored, "check is false")
	r.http(dag.HTTP{URL: base + "/large"}).returns("").logged("No return_value was stored")
	r.http(dag.HTTP{URL: base + "/large", Check: "response.ok"}).ends(api.Errored, "too large")
	r.http(dag.HTTP{URL: base + "/loop"}).ends(api.Errored, "10 redirects")
	r.http(dag.HTTP{URL: base, Headers: map[string]string{"X-A": "{{ params.lines }}"}}).ends(api.Errored, "X-A")
	r.http(dag.HTTP{URL: "/path"}).ends(api.Errored, "must start with http")
	r.http(dag.HTTP{URL: "/path", Connection: "none"}).ends(api.Errored, `no connection "none"`)
	r.http(dag.HTTP{URL: "http://u:" + rigSecret + "@127.0.0.1:" + rigPorts(t, 1)[0] + "/?sig=" + rigSecret}).ends(api.Errored, "refused")

	silent, ctx := rigSilent(t)
	r.runUntil(ctx, dag.Action{HTTP: &dag.HTTP{URL: "http://" + silent}}).ends(api.Stopped)
}

func TestHTTPCredentialsStayWithTheirOrigin(t *testing.T) {
	t.Parallel()
	home, other := webServer(t, false).URL, webServer(t, false).URL
	r := newRig(t).connect(strings.Replace(home, "//", "//ann:"+rigSecret+"@", 1) + "?X-Key=k&timeout=600")
	get := func(url string) *rigRun { return r.http(dag.HTTP{URL: url, Connection: "c"}) }
	get("who").returns(`"ann true k "`)
	get(home + "/who").returns(`"ann true k "`)
	get("/go?v=/who").returns(`"ann true k "`)
	get("/go?v=" + other + "/who").returns(`" false  "`)
	get("/go?v=" + other + "/go?v=" + home + "/who").returns(`" false  "`)
	get(other+"/who").ends(api.Errored, "write only the path")
}

func TestHTTPChecksCertificates(t *testing.T) {
	t.Parallel()
	server, r := webServer(t, true), newRig(t)
	roots := r.write("ca.pem", rigCertificate(t))
	spec := dag.HTTP{URL: "/x", Connection: "c"}
	r.connect(server.URL).http(spec).ends(api.Errored, "certificate")
	r.connect(server.URL + "/v1?verify=false").http(spec).returns(`"GET /v1/x  "`)
	r.connect("http://" + server.URL + "?verify=" + roots).http(spec).returns(`"GET /x  "`)
	r.http(dag.HTTP{URL: "/go?v=" + webServer(t, false).URL, Connection: "c"}).ends(api.Errored, "from https")
}

func TestHTTPSensor(t *testing.T) {
	t.Parallel()
	r, base := newRig(t), webServer(t, false).URL
	poke := func(path string) *rigRun {
		return r.poke(dag.Sensor{HTTP: &dag.HTTP{URL: base + path, Check: "response.text == 'done'"}})
	}
	poke("/status?v=404").ends(api.Rescheduled)
	poke("/say?v=busy").ends(api.Rescheduled)
	poke("/say?v=done").returns(`"done"`)
	poke("/status?v=403").ends(api.Errored, "403")
}

func TestHTTPGoesThroughItsConnectionsProxy(t *testing.T) {
	t.Parallel()
	proxy, closed := webServer(t, false).URL, rigPorts(t, 1)[0]
	for _, setting := range []string{`"proxy": %q`, `"proxies": {"http": %q}`} {
		newRig(t).connect(fmt.Sprintf(`{"host": "127.0.0.1", "port": %s, "extra": {`+setting+`}}`, closed, proxy)).
			run(dag.Action{HTTP: &dag.HTTP{Connection: "c", URL: "/say?v=proxied"}}).returns(`"proxied"`)
	}
}
