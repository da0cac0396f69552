package server

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

// TLS names the files with which to serve HTTPS.
type TLS struct{ Cert, Key string }

// certificate follows its files, so that a renewal needs no restart.
type certificate struct {
	TLS
	mu       sync.Mutex
	loaded   *tls.Certificate
	modified time.Time
}

// get keeps the last good pair while the files disagree, as they do halfway through a renewal.
func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	info, err := os.Stat(c.Cert)
	if err == nil && (c.loaded == nil || !info.ModTime().Equal(c.modified)) {
		var pair tls.Certificate
		pair, err = tls.LoadX509KeyPair(c.Cert, c.Key)
		if err == nil {
			c.loaded, c.modified = &pair, info.ModTime()
		}
	}
	if c.loaded == nil {
		return nil, err
	}
	return c.loaded, nil
}

// secure puts TLS on a listener, and returns a URL for which the certificate is good.
func (s *Server) secure(listener net.Listener) (net.Listener, string, error) {
	files := &certificate{TLS: s.config.TLS}
	if files.Cert == "" || files.Key == "" {
		return nil, "", errors.New("HTTPS needs both --tls-cert and --tls-key")
	}
	pair, err := files.get(nil)
	if err != nil {
		return nil, "", fmt.Errorf("read --tls-cert and --tls-key: %w", err)
	}
	url := certifiedURL(pair.Leaf, reachable(listener.Addr().(*net.TCPAddr)), s.config.PublicURL)
	return tls.NewListener(listener, &tls.Config{GetCertificate: files.get, NextProtos: []string{"h2", "http/1.1"}}), url, nil
}

func certifiedURL(leaf *x509.Certificate, address, public string) string {
	host, port, _ := net.SplitHostPort(address)
	named := slices.IndexFunc(leaf.DNSNames, func(name string) bool { return !strings.Contains(name, "*") })
	switch {
	case leaf.VerifyHostname(host) == nil:
	case public != "":
		return strings.TrimRight(public, "/")
	case named >= 0:
		host = leaf.DNSNames[named]
	}
	return "https://" + net.JoinHostPort(host, port)
}
