package action

import (
	"encoding/json"
	"errors"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/testkit/daemontest"
)

// sshKey makes a key pair, and returns the private key's file and the public key.
func sshKey(t *testing.T, kind, passphrase string) (file, public string) {
	file = filepath.Join(t.TempDir(), "key")
	rigCheck(t, exec.Command(daemontest.Program(t, "ssh-keygen"), "-q", "-a", "1", "-t", kind, "-N", passphrase, "-f", file).Run())
	text, err := os.ReadFile(file + ".pub")
	rigCheck(t, err)
	return file, strings.TrimSpace(string(text))
}

func (r *rig) sftp(address, login, password string, extra map[string]string, path string) *rigRun {
	r.t.Helper()
	host, port, _ := net.SplitHostPort(address)
	text, err := json.Marshal(map[string]any{"conn_type": "sftp", "host": host, "port": port, "login": login, "password": password, "extra": extra})
	rigCheck(r.t, err)
	return r.connect(string(text)).poke(dag.Sensor{SFTP: &dag.SFTP{Connection: "c", Path: path}})
}

// openSSH runs a server that lets the test's own user in with a key, and returns its port and that user.
func (r *rig) openSSH(keyFile string, settings ...string) (port, login string) {
	t := r.t
	sshd := daemontest.Program(t, "sshd")
	if os.Geteuid() == 0 {
		rigCheck(t, os.MkdirAll("/run/sshd", 0o755)) // as root, sshd does not start without it
	}
	me, err := user.Current()
	rigCheck(t, err)
	port = daemontest.Port(t)
	daemontest.Serve(t, port, sshd, "-D", "-e", "-f", r.write("sshd_config"+port, strings.Join(append(settings,
		"ListenAddress 127.0.0.1:"+port, "AuthorizedKeysFile "+keyFile+".pub",
		"PidFile none", "StrictModes no", "PasswordAuthentication no", "KbdInteractiveAuthentication no", "Subsystem sftp internal-sftp",
	), "\n")))
	return port, me.Username
}

func TestSFTPSensorOnOpenSSH(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	edFile, edKey := sshKey(t, "ed25519", "")
	ecFile, ecKey := sshKey(t, "ecdsa", "")
	myFile, myKey := sshKey(t, "ed25519", rigSecret)
	port, login := r.openSSH(myFile, "HostKey "+edFile, "HostKey "+ecFile)
	poke := func(path, key, value string) *rigRun {
		extra := map[string]string{"key_file": myFile, "private_key_passphrase": rigSecret, "host_key": ""}
		if key == "key_file" {
			extra["host_key"] = edKey
		}
		extra[key] = value
		return r.sftp("127.0.0.1:"+port, login, "", extra, r.dir+"/"+path)
	}
	checkFilePatterns(r, func(pattern string) *rigRun { return poke(pattern, "host_key", edKey) })

	known := func(key string) string { return r.write("known_hosts", "[127.0.0.1]:"+port+" "+key+"\n") }
	for _, key := range []string{edKey, ecKey} {
		poke("in", "host_key", strings.Fields(key)[1]).ends(api.Succeeded)
		poke("in", "known_hosts", known(key)).ends(api.Succeeded)
	}
	poke("in", "host_key", myKey).ends(api.Errored, "not the trusted one")
	poke("in", "known_hosts", known(myKey)).ends(api.Errored, "not the trusted one")
	poke("in", "known_hosts", r.write("known_hosts", "")).ends(api.Errored, "is unknown", "SHA256:")
	poke("in", "host_key", "junk").ends(api.Errored, "must be a public key")
	poke("in", "key_file", ecFile).ends(api.Errored, "unable to authenticate")
	poke("in", "private_key_passphrase", "wrong").ends(api.Errored, "private key")
}

func TestSFTPSensorTakesAPinnedRSAKey(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	rsaFile, rsaKey := sshKey(t, "rsa", "")
	edFile, _ := sshKey(t, "ed25519", "")
	myFile, myKey := sshKey(t, "rsa", "")
	for _, algorithms := range []string{"ssh-rsa", "ssh-ed25519,ssh-rsa", "ssh-ed25519,rsa-sha2-256"} {
		port, login := r.openSSH(myFile, "HostKey "+rsaFile, "HostKey "+edFile, "HostKeyAlgorithms "+algorithms, "PubkeyAcceptedAlgorithms +ssh-rsa")
		poke := func(key, value string) *rigRun {
			return r.sftp("127.0.0.1:"+port, login, "", map[string]string{"key_file": myFile, key: value}, rsaFile)
		}
		poke("host_key", rsaKey).ends(api.Succeeded)
		poke("known_hosts", r.write("known_hosts", "[127.0.0.1]:"+port+" "+rsaKey+"\n")).ends(api.Succeeded)
		poke("host_key", myKey).ends(api.Errored, "not the trusted one")
		poke("known_hosts", r.write("known_hosts", "")).ends(api.Errored, "is unknown", "SHA256:")
	}
}

// OpenSSH takes only the passwords of the machine's own users, so this server is Go's.
func TestSFTPSensorWithAPassword(t *testing.T) {
	t.Parallel()
	file, hostKey := sshKey(t, "ed25519", "")
	private, err := os.ReadFile(file)
	rigCheck(t, err)
	signer, err := ssh.ParsePrivateKey(private)
	rigCheck(t, err)
	config := &ssh.ServerConfig{PasswordCallback: func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
		if string(password) != rigSecret {
			return nil, errors.New("wrong")
		}
		return nil, nil
	}}
	config.AddHostKey(signer)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rigCheck(t, err)
	defer listener.Close()
	go func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			serveOneSFTP(socket, config)
		}
	}()

	r, extra := newRig(t), map[string]string{"host_key": hostKey}
	r.sftp(listener.Addr().String(), "ann", rigSecret, extra, file).returns(`"` + file + `"`)
	r.sftp(listener.Addr().String(), "ann", rigSecret+"x", extra, file).ends(api.Errored, "unable to authenticate")
	r.sftp("127.0.0.1:"+rigPorts(t, 1)[0], "ann", rigSecret, extra, file).ends(api.Errored, "refused")
}

func serveOneSFTP(socket net.Conn, config *ssh.ServerConfig) {
	defer socket.Close()
	_, channels, _, err := ssh.NewServerConn(socket, config)
	if err != nil {
		return
	}
	channel, requests, err := (<-channels).Accept()
	if err != nil || (<-requests).Reply(true, nil) != nil {
		return
	}
	if server, err := sftp.NewServer(channel, sftp.ReadOnly()); err == nil {
		_ = server.Serve() // until the client leaves
	}
}
