package servertest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Binary returns the freshet program: the one that FRESHET_BIN names, or else one built for this run of go test.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("FRESHET_BIN"); path != "" {
		return path
	}
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// build links the program once for all the packages of one go test. Their programs are in subfolders of one work
// folder, which go test removes when it ends.
var build = sync.OnceValues(func() (string, error) {
	test, err := os.Executable()
	if err != nil {
		return "", err
	}
	folder := filepath.Dir(test)
	if work := filepath.Dir(folder); strings.HasPrefix(filepath.Base(work), "go-build") {
		folder = work
	}
	path := filepath.Join(folder, "freshet-under-test")
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	// go build leaves a program that is up to date as it is. Debugging information would double the time of the link.
	if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "github.com/freshet-dev/freshet/cmd/freshet").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build freshet: %w\n%s", err, out)
	}
	return path, nil
})
