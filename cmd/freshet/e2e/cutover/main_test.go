// Package cutover_test tests the move from Airflow: its database, its REST API, and a DAG folder in a bucket.
package cutover_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/airflowtest"
	"github.com/freshet-dev/freshet/internal/testkit/awstest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestMain(m *testing.M) {
	awstest.Isolate()
	servertest.Main(m)
}

// command returns a command for a server, with Airflow's key in its environment.
func command(c servertest.Client, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(c.T.Context(), servertest.Binary(c.T), args...)
	cmd.Env = append(os.Environ(), "FRESHET_SERVER="+c.Base, "FRESHET_TOKEN="+c.Token, "AIRFLOW__CORE__FERNET_KEY="+airflowtest.FernetKey)
	return cmd
}

// says runs a command, whose words are joined by spaces, and expects it to succeed or fail with some texts in its output.
func says(c servertest.Client, succeeds bool, words string, texts ...string) {
	c.T.Helper()
	out, err := command(c, strings.Fields(words)...).CombinedOutput()
	if (err == nil) != succeeds {
		c.T.Fatalf("freshet %s: %v\n%s", words, err, out)
	}
	for _, text := range texts {
		if !strings.Contains(string(out), text) {
			c.T.Errorf("freshet %s does not say %q:\n%s", words, text, out)
		}
	}
}
