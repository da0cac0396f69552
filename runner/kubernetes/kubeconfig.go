package kubernetes

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v4"
)

const serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

// access is one context of a kubeconfig. Paths in it are absolute.
type access struct {
	cluster   cluster
	user      user
	namespace string
}

type cluster struct {
	Server     string `yaml:"server"`
	CA         string `yaml:"certificate-authority"`
	CAData     string `yaml:"certificate-authority-data"`
	ServerName string `yaml:"tls-server-name"`
	Insecure   bool   `yaml:"insecure-skip-tls-verify"`
	Proxy      string `yaml:"proxy-url"`
}

type user struct {
	Token     string  `yaml:"token"`
	TokenFile string  `yaml:"tokenFile"`
	Cert      string  `yaml:"client-certificate"`
	CertData  string  `yaml:"client-certificate-data"`
	Key       string  `yaml:"client-key"`
	KeyData   string  `yaml:"client-key-data"`
	Exec      *plugin `yaml:"exec"`

	AuthProvider any    `yaml:"auth-provider"`
	As           string `yaml:"as"`
}

// findAccess takes the given kubeconfig, else those in $KUBECONFIG, else the Pod's service account, else ~/.kube/config.
func findAccess(path string) (*access, error) {
	path = cmp.Or(path, os.Getenv("KUBECONFIG"))
	if path != "" {
		return readKubeconfigs(filepath.SplitList(path))
	}
	if host := os.Getenv("KUBERNETES_SERVICE_HOST"); host != "" {
		return inCluster("https://"+net.JoinHostPort(host, os.Getenv("KUBERNETES_SERVICE_PORT")), serviceAccountDir)
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, fmt.Errorf("find a kubeconfig (set KUBECONFIG): %w", err)
	}
	return readKubeconfigs([]string{filepath.Join(home, ".kube", "config")})
}

func inCluster(server, dir string) (*access, error) {
	namespace, err := os.ReadFile(dir + "/namespace")
	if err != nil {
		return nil, fmt.Errorf("the runner's Pod needs its service account mounted: %w", err)
	}
	return &access{cluster{Server: server, CA: dir + "/ca.crt"}, user{TokenFile: dir + "/token"}, strings.TrimSpace(string(namespace))}, nil
}

// readKubeconfigs merges files as kubectl does: the first to define a name wins.
func readKubeconfigs(paths []string) (*access, error) {
	type choice struct{ Cluster, User, Namespace string }
	type entry struct {
		Name    string
		Cluster cluster
		User    user
		Context choice
	}
	current, clusters, users, contexts := "", map[string]cluster{}, map[string]user{}, map[string]choice{}
	for i := range paths {
		path, err := filepath.Abs(paths[len(paths)-1-i])
		var text []byte
		if err == nil {
			text, err = os.ReadFile(path)
		}
		if err != nil {
			return nil, fmt.Errorf("read the kubeconfig (set KUBECONFIG, or run inside the cluster): %w", err)
		}
		var file struct {
			Current                   string `yaml:"current-context"`
			Clusters, Users, Contexts []entry
		}
		if yaml.Unmarshal(text, &file) != nil {
			return nil, fmt.Errorf("%s is not a kubeconfig: check it with kubectl config view", path) // the cause may quote a token
		}
		resolve := func(names ...*string) {
			for _, name := range names {
				if *name != "" && !filepath.IsAbs(*name) {
					*name = filepath.Join(filepath.Dir(path), *name)
				}
			}
		}
		current = cmp.Or(file.Current, current)
		for _, e := range file.Clusters {
			resolve(&e.Cluster.CA)
			clusters[e.Name] = e.Cluster
		}
		for _, e := range file.Users {
			resolve(&e.User.TokenFile, &e.User.Cert, &e.User.Key)
			if e.User.Exec != nil && strings.Contains(e.User.Exec.Command, "/") {
				resolve(&e.User.Exec.Command)
			}
			users[e.Name] = e.User
		}
		for _, e := range file.Contexts {
			contexts[e.Name] = e.Context
		}
	}
	chosen := contexts[current]
	found := &access{clusters[chosen.Cluster], users[chosen.User], chosen.Namespace}
	switch {
	case found.cluster.Server == "":
		return nil, fmt.Errorf("the kubeconfig's current context, %q, names no cluster: choose one with kubectl config use-context", current)
	case found.user.AuthProvider != nil || found.user.As != "":
		return nil, errors.New("the kubeconfig's user has auth-provider or as: use a token, a client certificate or an exec plugin")
	}
	return found, nil
}

func (a *access) transport() (*http.Transport, error) {
	config := &tls.Config{ServerName: a.cluster.ServerName, InsecureSkipVerify: a.cluster.Insecure}
	ca, caErr := pem(a.cluster.CAData, a.cluster.CA)
	cert, certErr := pem(a.user.CertData, a.user.Cert)
	key, keyErr := pem(a.user.KeyData, a.user.Key)
	if err := errors.Join(caErr, certErr, keyErr); err != nil {
		return nil, fmt.Errorf("read the cluster's certificates: %w", err)
	}
	if ca != nil {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(ca) {
			return nil, errors.New("the cluster's certificate authority is not in PEM form")
		}
	}
	if cert != nil {
		pair, err := tls.X509KeyPair(cert, key)
		if err != nil {
			return nil, fmt.Errorf("read the client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	// Watches and logs can be silent for hours, so only a ping tells them from a dead connection.
	transport.TLSClientConfig, transport.HTTP2 = config, &http.HTTP2Config{SendPingTimeout: 30 * time.Second}
	if a.cluster.Proxy != "" {
		proxy, err := url.Parse(a.cluster.Proxy)
		if err != nil {
			return nil, errors.New("the kubeconfig's proxy-url is not a URL")
		}
		transport.Proxy = http.ProxyURL(proxy)
	}
	return transport, nil
}

func pem(data, path string) ([]byte, error) {
	switch {
	case data != "":
		return base64.StdEncoding.DecodeString(data)
	case path != "":
		return os.ReadFile(path)
	}
	return nil, nil
}

// token is read anew for each request, since the kubelet replaces a service account's.
func (u *user) token(ctx context.Context) (string, error) {
	switch {
	case u.TokenFile != "":
		token, err := os.ReadFile(u.TokenFile)
		return strings.TrimSpace(string(token)), err
	case u.Exec != nil:
		return u.Exec.token(ctx)
	}
	return u.Token, nil
}

// plugin is a program that prints a token, as the clouds' command lines do.
type plugin struct {
	APIVersion string `yaml:"apiVersion"`
	Command    string
	Args       []string
	Env        []struct{ Name, Value string }

	mu     sync.Mutex
	cached string
	until  time.Time
}

func (p *plugin) token(ctx context.Context) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Now().Before(p.until) {
		return p.cached, nil
	}
	cmd := exec.CommandContext(ctx, p.Command, p.Args...)
	cmd.Stderr, cmd.WaitDelay = os.Stderr, time.Second
	cmd.Env = append(os.Environ(), fmt.Sprintf(`KUBERNETES_EXEC_INFO={"apiVersion":%q,"kind":"ExecCredential","spec":{"interactive":false}}`, p.APIVersion))
	for _, variable := range p.Env {
		cmd.Env = append(cmd.Env, variable.Name+"="+variable.Value)
	}
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("run the kubeconfig's plugin %s: %w", p.Command, err)
	}
	var credential struct {
		Status struct {
			Token               string
			ExpirationTimestamp time.Time
		}
	}
	if json.Unmarshal(output, &credential) != nil || credential.Status.Token == "" {
		return "", fmt.Errorf("the kubeconfig's plugin %s printed no token", p.Command)
	}
	p.cached, p.until = credential.Status.Token, time.Now().Add(5*time.Minute)
	if expires := credential.Status.ExpirationTimestamp.Add(-10 * time.Second); !credential.Status.ExpirationTimestamp.IsZero() && expires.Before(p.until) {
		p.until = expires
	}
	return p.cached, nil
}
