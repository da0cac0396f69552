package process

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"
)

func TestWatchdogEndsATreeWhoseIDItWasNeverTold(t *testing.T) {
	var w Watchdog
	cell, err := w.reserve()
	if err != nil {
		t.Fatal(err)
	}
	out, in, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	cmd := exec.Command("/bin/sh", "-c", "(echo begun; exec sleep 120) &")
	cmd.Env, cmd.Stdout = append(os.Environ(), w.announce(cell).variable()), in
	if err := cmd.Run(); err != nil {
		t.Fatal(err)
	}
	in.Close()
	lines := bufio.NewReader(out)
	if _, err := lines.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	w.Close()
	_ = out.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.ReadAll(lines); err != nil {
		t.Errorf("the orphan still holds its pipe: %v", err)
	}
}
