package action

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/testkit/daemontest"
)

func TestEmail(t *testing.T) {
	t.Parallel()
	pythons := []string{"python3", "/usr/bin/python3"}
	python := slices.IndexFunc(pythons, func(path string) bool { return exec.Command(path, "-c", "import aiosmtpd").Run() == nil })
	if python < 0 {
		daemontest.Missing(t, "Python's aiosmtpd")
	}
	r, ports := newRig(t), rigPorts(t, 4)
	certificate := r.write("cert.pem", rigCertificate(t))
	script, err := filepath.Abs("testdata/smtp_server.py")
	rigCheck(t, err)
	outbox := filepath.Join(r.dir, "outbox")
	daemontest.Serve(t, ports[0], pythons[python], script, certificate, rigSecret, outbox, ports[0], ports[1], ports[2])

	email := dag.Email{
		Connection: "c", To: []string{"a@example.com, Żaneta <b@example.com>", "c{{ params.n }}@example.com"},
		Subject: "Zażółć {{ params.lines }}", Body: "{{ ds }}\n.\nż=",
	}
	send := func(connection string) *rigRun { return r.connect(connection).run(dag.Action{Email: &email}) }
	received := func(how string) {
		t.Helper()
		got, _ := os.ReadFile(outbox)
		os.Remove(outbox)
		want := `{"from": "f@example.com", "to": ["a@example.com", "b@example.com", "c3@example.com"], ` +
			`"subject": "Zażółć x Bcc: other@example.com", "bcc": null, "body": ["2024-03-01", ".", "ż="], ` + how + "}"
		if string(got) != want {
			t.Errorf("received %s\nwant     %s", got, want)
		}
	}
	signIn, trust := "://f%40example.com:"+rigSecret+"@127.0.0.1:", "?verify="+certificate
	send("smtp" + signIn + ports[1] + trust).returns("")
	received(`"tls": true, "login": true`)
	send("smtps" + signIn + ports[2] + trust).returns("")
	received(`"tls": true, "login": true`)
	send("smtp://127.0.0.1:" + ports[0] + "?disable_tls=true&from_email=f@example.com").returns("")
	received(`"tls": false, "login": false`)

	send("smtp"+signIn+ports[0]).ends(api.Errored, "disable_tls=true")
	send("smtp"+signIn+ports[1]).ends(api.Errored, "certificate")
	send("smtps"+signIn+ports[2]).ends(api.Errored, "certificate")
	send("smtp"+strings.Replace(signIn, rigSecret, rigSecret+"x", 1)+ports[1]+trust).ends(api.Errored, "535")
	send("smtp"+signIn+ports[3]).ends(api.Errored, "refused")
	send("smtp://127.0.0.1:"+ports[0]).ends(api.Errored, "from_email")
	silent, ctx := rigSilent(t)
	r.connect("smtp://f%40example.com@"+silent).runUntil(ctx, dag.Action{Email: &email}).ends(api.Stopped)
	email.To = []string{"a@example.com{{ params.lines }}"}
	send("smtp"+signIn+ports[1]+trust).ends(api.Errored, "email.to")
	if _, err := os.Stat(outbox); err == nil {
		t.Error("a failed try sent a message")
	}
}
