// Package network holds what the actions share for reaching the server that a connection names: its address, its TLS
// settings, and sockets that close when the try ends.
package network

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/connection"
)

// ConnectTimeout bounds reaching a server and signing in to it.
const ConnectTimeout = 30 * time.Second

// Address returns the address to dial.
func Address(c *api.Connection, defaultPort int) (string, error) {
	if c.Host == "" {
		return "", errors.New("it has no host")
	}
	return net.JoinHostPort(c.Host, strconv.Itoa(cmp.Or(c.Port, defaultPort))), nil
}

// Dial opens a socket that closes when ctx ends: that stops a client which takes no context.
func Dial(ctx context.Context, protocol, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: ConnectTimeout}).DialContext(ctx, protocol, address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	return conn, nil
}

// TLSConfig follows the extra "verify": true (the default), false, or a file of trusted certificates.
func TLSConfig(extra connection.Extra) (*tls.Config, error) {
	file := extra.Text("verify")
	if file == "" || extra.Is("verify", true) || extra.Is("verify", false) {
		return &tls.Config{InsecureSkipVerify: extra.Is("verify", false)}, nil
	}
	roots, err := ReadAuthorities("verify", file)
	if err != nil {
		return nil, err
	}
	return &tls.Config{RootCAs: roots}, nil
}

// ReadAuthorities reads the files of trusted certificates that a setting names.
func ReadAuthorities(setting string, files ...string) (*x509.CertPool, error) {
	roots := x509.NewCertPool()
	for _, file := range files {
		pem, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("read the certificates that %s names: %w", setting, err)
		}
		if !roots.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s, which %s names, holds no PEM certificate", file, setting)
		}
	}
	return roots, nil
}

// WrapError says which connection an error is about.
func WrapError(c *api.Connection, err error) error {
	if err == nil || c.Name == "" {
		return err
	}
	return fmt.Errorf("connection %q: %w", c.Name, err)
}
