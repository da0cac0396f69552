// Package cutover_test tests the move from Airflow: its database, its REST API, and a DAG folder in a bucket.
package cutover_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/airflowtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

// freshet runs a command against a server, with Airflow's key in its environment.
func freshet(c servertest.Client, args ...string) (string, error) {
	cmd := exec.CommandContext(c.T.Context(), servertest.Binary(c.T), args...)
	cmd.Env = append(os.Environ(), "FRESHET_SERVER="+c.Base, "FRESHET_TOKEN="+c.Token, "AIRFLOW__CORE__FERNET_KEY="+airflowtest.FernetKey)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// says runs a command, whose words are joined by spaces, and expects it to succeed or fail with some texts in its output.
func says(c servertest.Client, succeeds bool, command string, texts ...string) {
	c.T.Helper()
	out, err := freshet(c, strings.Fields(command)...)
	if (err == nil) != succeeds {
		c.T.Fatalf("freshet %s: %v\n%s", command, err, out)
	}
	for _, text := range texts {
		if !strings.Contains(out, text) {
			c.T.Errorf("freshet %s does not say %q:\n%s", command, text, out)
		}
	}
}
