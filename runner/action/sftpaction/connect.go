// Package sftpaction connects to an SFTP server: it signs in, and checks the host's key. It knows nothing of tries.
package sftpaction

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/connection"
	"github.com/freshet-dev/freshet/runner/action/network"
)

// Open returns a client whose socket closes when ctx ends.
func Open(ctx context.Context, c *api.Connection) (*sftp.Client, error) {
	address, err := network.Address(c, 22)
	if err != nil {
		return nil, err
	}
	config := &ssh.ClientConfig{User: c.Login}
	if config.Auth, err = sshCredentials(c); err != nil {
		return nil, err
	}
	trusted, check, err := trustedHostKeys(connection.ExtraOf(c), address)
	if err != nil {
		return nil, err
	}
	config.HostKeyAlgorithms = hostKeyAlgorithms(trusted)
	config.HostKeyCallback = func(host string, remote net.Addr, key ssh.PublicKey) error {
		switch {
		case check != nil && check(host, remote, key) == nil:
			return nil
		case len(trusted) > 0:
			return fmt.Errorf("the host key of %s (%s) is not the trusted one", host, ssh.FingerprintSHA256(key))
		}
		return fmt.Errorf("the host key of %s is unknown: if %s is its fingerprint, set host_key in extra to %q",
			host, ssh.FingerprintSHA256(key), strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))))
	}

	socket, err := network.Dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	overdue := time.AfterFunc(network.ConnectTimeout, func() { socket.Close() })
	defer overdue.Stop()
	conn, channels, requests, err := ssh.NewClientConn(socket, address, config)
	if errors.Is(err, net.ErrClosed) {
		return nil, fmt.Errorf("%s did not answer in time", address)
	} else if err != nil {
		return nil, err
	}
	return sftp.NewClient(ssh.NewClient(conn, channels, requests))
}

func sshCredentials(c *api.Connection) ([]ssh.AuthMethod, error) {
	extra := connection.ExtraOf(c)
	var methods []ssh.AuthMethod
	key := []byte(extra.Text("private_key"))
	if file := extra.Text("key_file"); file != "" && len(key) == 0 {
		var err error
		if key, err = os.ReadFile(file); err != nil {
			return nil, fmt.Errorf("read key_file: %w", err)
		}
	}
	if len(key) > 0 {
		signer, err := ssh.ParsePrivateKey(key)
		if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
			signer, err = ssh.ParsePrivateKeyWithPassphrase(key, []byte(cmp.Or(extra.Text("private_key_passphrase"), c.Password)))
		}
		if err != nil {
			return nil, fmt.Errorf("read the private key: %w", err)
		}
		methods = append(methods, ssh.PublicKeys(signer))
	}
	if c.Password != "" {
		methods = append(methods, ssh.Password(c.Password),
			ssh.KeyboardInteractive(func(_, _ string, questions []string, _ []bool) ([]string, error) {
				return slices.Repeat([]string{c.Password}, len(questions)), nil
			}))
	}
	if c.Login == "" || len(methods) == 0 {
		return nil, errors.New("it needs a login, and a password or else private_key or key_file in its extra")
	}
	return methods, nil
}

// trustedHostKeys returns the server's keys, from host_key or else a known_hosts file, and the check that
// accepts them. Both are nil if there is no such file.
func trustedHostKeys(extra connection.Extra, address string) ([]ssh.PublicKey, ssh.HostKeyCallback, error) {
	if fields := strings.Fields(extra.Text("host_key")); len(fields) > 0 {
		wire, _ := base64.StdEncoding.DecodeString(fields[min(1, len(fields)-1)])
		key, err := ssh.ParsePublicKey(wire)
		if err != nil {
			return nil, nil, errors.New(`host_key must be a public key such as "ssh-ed25519 AAAA..."; in a URI, write + as %2B`)
		}
		return []ssh.PublicKey{key}, ssh.FixedHostKey(key), nil
	}
	file := extra.Text("known_hosts")
	if file == "" {
		home, _ := os.UserHomeDir()
		file = filepath.Join(home, ".ssh", "known_hosts")
		if _, err := os.Stat(file); err != nil || home == "" {
			return nil, nil, nil
		}
	}
	check, err := knownhosts.New(file)
	if err != nil {
		return nil, nil, fmt.Errorf("read known_hosts: %w", err)
	}
	// The only way to list a host's keys is to offer a wrong one.
	wrong, err := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	if err != nil {
		return nil, nil, err
	}
	var keys []ssh.PublicKey
	if mismatch, ok := errors.AsType[*knownhosts.KeyError](check(address, &net.TCPAddr{}, wrong)); ok {
		for _, known := range mismatch.Want {
			keys = append(keys, known.Key)
		}
	}
	return keys, check, nil
}

// hostKeyAlgorithms puts the kinds of the trusted keys first: a server has several keys, and shows only one.
// ssh-rsa signs with SHA-1, and is all that some older servers have. It comes last among the trusted kinds, and last of all
// otherwise, where it only lets the error show the key.
func hostKeyAlgorithms(trusted []ssh.PublicKey) []string {
	var strong, weak []string
	for _, key := range trusted {
		if key.Type() == ssh.KeyAlgoRSA {
			strong, weak = append(strong, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256), []string{ssh.KeyAlgoRSA}
		} else {
			strong = append(strong, key.Type())
		}
	}
	return slices.Concat(strong, weak, ssh.SupportedAlgorithms().HostKeys, []string{ssh.KeyAlgoRSA})
}
