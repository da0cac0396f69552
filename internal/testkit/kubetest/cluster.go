// Package kubetest is a Kubernetes cluster for tests: a real control plane, and a stand-in for its one node.
package kubetest

import (
	"bytes"
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/freshet-dev/freshet/internal/testkit/testport"
	"github.com/freshet-dev/freshet/runner/process"
)

const (
	tasksNamespace = "freshet-tasks"
	adminToken     = "admin-token-of-the-test"
)

// The paths of the namespace where Jobs go, and of those Jobs.
const (
	InTasks     = "/api/v1/namespaces/" + tasksNamespace
	JobsInTasks = "/apis/batch/v1/namespaces/" + tasksNamespace + "/jobs"
)

type fields = map[string]any

var errNotFound = errors.New("not found")

// Cluster is a real etcd, API server and controller manager on loopback, with the example manifests applied.
type Cluster struct {
	Kubeconfig string // of the runner's service account
	Defaults   string // the executor_config that the manifests give the runner

	dir, url string
	http     *http.Client
	node     *node
}

// program finds a control-plane program in $FRESHET_TEST_KUBERNETES, a folder, or on the PATH.
func program(t *testing.T, name string) string {
	path, err := exec.LookPath(filepath.Join(os.Getenv("FRESHET_TEST_KUBERNETES"), name))
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("needs conda-forge's kubernetes-server and etcd: %v", err)
	}
	return path
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Eventually waits for something that gives no signal.
func Eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Config is what a cluster is made of.
type Config struct {
	Freshet string   // the program that Pods run as freshet
	Env     []string // more environment for them
	// SplitStreams turns on the API server's feature PodLogsQuerySplitStreams, which is off by default.
	SplitStreams bool
}

// Start starts a cluster that ends with the test.
func Start(t *testing.T, config Config) *Cluster {
	if testing.Short() {
		t.Skip("Kubernetes is slow to start, so -short leaves it out")
	}
	etcd, apiServer, controllers := program(t, "etcd"), program(t, "kube-apiserver"), program(t, "kube-controller-manager")
	port := must(testport.Reserve())
	c := &Cluster{dir: t.TempDir(), url: fmt.Sprint("https://127.0.0.1:", port)}
	watchdog := &process.Watchdog{}
	t.Cleanup(watchdog.Close)
	daemon := func(path, flags string) {
		log := must(os.Create(filepath.Join(c.dir, filepath.Base(path)+".log")))
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			spec := &process.Spec{Path: path, Args: append([]string{path}, strings.Fields(flags)...), Dir: c.dir, Stdout: log, Stderr: log}
			if _, err := watchdog.Run(t.Context(), spec); t.Context().Err() == nil {
				text, _ := os.ReadFile(log.Name())
				t.Errorf("%s ended (%v): %s", path, err, text[max(0, len(text)-2000):])
			}
		}()
		t.Cleanup(func() { <-ended; log.Close() })
	}

	key := must(x509.MarshalECPrivateKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))
	c.write(t, "accounts.key", string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: key})))
	c.write(t, "tokens.csv", adminToken+",admin,admin,system:masters\n")
	store, peer := fmt.Sprint("http://127.0.0.1:", must(testport.Reserve())), fmt.Sprint("http://127.0.0.1:", must(testport.Reserve()))
	daemon(etcd, fmt.Sprintf(`--data-dir=etcd --unsafe-no-fsync --heartbeat-interval=10 --election-timeout=100 --listen-client-urls=%s
		--advertise-client-urls=%[1]s --listen-peer-urls=%s --initial-advertise-peer-urls=%[2]s --initial-cluster=default=%[2]s`, store, peer))
	daemon(apiServer, fmt.Sprintf(`--etcd-servers=%s --secure-port=%d --bind-address=127.0.0.1 --advertise-address=127.0.0.1
		--endpoint-reconciler-type=none --cert-dir=certs --token-auth-file=tokens.csv --authorization-mode=RBAC
		--feature-gates=PodLogsQuerySplitStreams=%t --enable-admission-plugins=OwnerReferencesPermissionEnforcement --service-cluster-ip-range=10.0.0.0/24
		--service-account-issuer=test --service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key`, store, port, config.SplitStreams))

	c.writeKubeconfig(t, "admin", adminToken)
	Eventually(t, "the API server is ready", func() bool {
		if t.Failed() {
			t.FailNow()
		}
		roots := x509.NewCertPool()
		certificate, _ := os.ReadFile(filepath.Join(c.dir, "certs/apiserver.crt")) // it is written as the server starts
		c.http = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}}
		return roots.AppendCertsFromPEM(certificate) && c.Do("GET", "/readyz", nil, nil) == nil
	})
	daemon(controllers, `--kubeconfig=admin --secure-port=0 --leader-elect=false --kube-api-qps=500 --kube-api-burst=500
		--controllers=job,serviceaccount,garbagecollector`)

	root := filepath.Dir(string(must(exec.Command("go", "env", "GOMOD").Output())))
	c.apply(t, filepath.Join(root, "examples/kubernetes/rbac.yaml"))
	Eventually(t, "the controllers run", func() bool {
		return c.Do("GET", InTasks+"/serviceaccounts/default", nil, nil) == nil && c.Do("GET", "/api/v1/namespaces/freshet/serviceaccounts/default", nil, nil) == nil
	})
	c.apply(t, filepath.Join(root, "examples/kubernetes/server.yaml"))
	c.apply(t, filepath.Join(root, "examples/kubernetes/runner.yaml"))
	var issued struct{ Status struct{ Token string } }
	c.Must(t, "POST", "/api/v1/namespaces/freshet/serviceaccounts/freshet-runner/token", fields{"spec": fields{}}, &issued)
	c.Kubeconfig = c.writeKubeconfig(t, "runner", issued.Status.Token)
	c.node = startNode(t, c, watchdog, config.Freshet, config.Env)
	return c
}

func (c *Cluster) write(t *testing.T, name, text string) string {
	path := filepath.Join(c.dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func (c *Cluster) writeKubeconfig(t *testing.T, name, token string) string {
	return c.write(t, name, fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: c,
  clusters: [{name: c, cluster: {server: %q, certificate-authority: certs/apiserver.crt}}],
  users: [{name: u, user: {token: %q}}],
  contexts: [{name: c, context: {cluster: c, user: u, namespace: %s}}]}`, c.url, token, tasksNamespace))
}

func (c *Cluster) apply(t *testing.T, file string) {
	for documents := yaml.NewDecoder(bytes.NewReader(must(os.ReadFile(file)))); ; {
		var o fields
		if err := documents.Decode(&o); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		path := fmt.Sprint("/apis/", o["apiVersion"])
		if o["apiVersion"] == "v1" {
			path = "/api/v1"
		}
		if namespace, ok := o["metadata"].(fields)["namespace"].(string); ok {
			path += "/namespaces/" + namespace
		}
		c.Must(t, "POST", path+"/"+strings.ToLower(o["kind"].(string))+"s?fieldValidation=Strict", o, nil)
		if spec, _ := o["spec"].(fields); spec["template"] != nil {
			c.admit(t, o["metadata"].(fields)["namespace"].(string), spec["template"].(fields))
		}
	}
}

// admit has the API server judge a workload's Pod, since Pod Security only warns about the workload itself.
func (c *Cluster) admit(t *testing.T, namespace string, template fields) {
	var pod struct {
		Spec struct {
			Containers []struct {
				Env []struct{ Name, Value string }
			}
		}
	}
	c.Must(t, "POST", "/api/v1/namespaces/"+namespace+"/pods?dryRun=All", fields{"metadata": fields{"name": "trial"}, "spec": template["spec"]}, &pod)
	for _, variable := range pod.Spec.Containers[0].Env {
		if variable.Name == "FRESHET_KUBERNETES_DEFAULTS" {
			c.Defaults = variable.Value
		}
	}
}

// Do makes a request as the cluster's administrator.
func (c *Cluster) Do(method, path string, body, answer any) error {
	var payload io.Reader
	if body != nil {
		payload = bytes.NewReader(must(json.Marshal(body)))
	}
	request := must(http.NewRequest(method, c.url+path, payload))
	request.Header.Set("Authorization", "Bearer "+adminToken)
	request.Header.Set("Content-Type", cmp.Or(map[string]string{"PATCH": "application/merge-patch+json"}[method], "application/json"))
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	switch {
	case response.StatusCode == http.StatusNotFound:
		return fmt.Errorf("%w: %s", errNotFound, text)
	case response.StatusCode >= 300:
		return fmt.Errorf("%s: %s", response.Status, text)
	case err != nil || answer == nil:
		return err
	}
	return json.Unmarshal(text, answer)
}

// Must is Do for a request that must succeed.
func (c *Cluster) Must(t *testing.T, method, path string, body, answer any) {
	t.Helper()
	if err := c.Do(method, path, body, answer); err != nil {
		t.Fatalf("%s %s: %v", method, path, err)
	}
}

// Count returns how many Jobs, Pods and Secrets have a label, which is written name=value.
func (c *Cluster) Count(t *testing.T, label string) (n int) {
	for _, path := range []string{JobsInTasks, InTasks + "/pods", InTasks + "/secrets"} {
		var all struct{ Items []struct{} }
		c.Must(t, "GET", path+"?labelSelector="+url.QueryEscape(label), nil, &all)
		n += len(all.Items)
	}
	return n
}
