package action

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
)

// Exit codes with a meaning of their own.
const (
	exitSkip  = 99
	exitFatal = 100
)

// maxInline is the most that a script and its values may hold on the command line and in the environment.
// Linux allows 128 KiB for each string, and promises no more than that for all together.
const maxInline = 96 << 10

func runBash(ctx context.Context, t *Try) error {
	return ByExitCode(t.bash(ctx, "bash", *t.Work.Task.Bash, &LastLine{}))
}

// probeBash takes exit code 0 for yes, and any other without a meaning of its own for "not yet".
func probeBash(ctx context.Context, t *Try) (bool, error) {
	var last LastLine
	err := ByExitCode(t.bash(ctx, t.probeField("bash"), *t.Work.Task.Sensor.Bash, &last))
	said := strings.TrimSpace(string(last.line))
	t.saw("%s", said)
	var chosen *outcomeError
	var exit *ExitError
	if !errors.As(err, &chosen) && errors.As(err, &exit) {
		t.saw("%s", cmp.Or(said, exit.Error()))
		return false, nil
	}
	return err == nil, err
}

// ByExitCode gives a command's error the meaning of its exit code: 99 skips, and 100 fails with no retry.
func ByExitCode(err error) error {
	if err == nil {
		return nil
	}
	var exit *ExitError
	switch {
	case !errors.As(err, &exit):
		return err
	case exit.Code == exitSkip:
		return &outcomeError{error: err, skip: true}
	case exit.Code == exitFatal:
		return Fatal(err)
	}
	return err
}

func (t *Try) bash(ctx context.Context, field, source string, last *LastLine) error {
	path, err := t.Host.bash()
	if err != nil {
		return err
	}
	script, values, err := t.Render().Bash(field, source)
	if err != nil {
		return err
	}
	if strings.ContainsRune(script, 0) {
		return errors.New("the script holds a NUL byte, which bash cannot read")
	}
	size := len(script)
	for _, pair := range values {
		size += len(pair)
	}
	// Without --norc, bash reads ~/.bashrc whenever the runner was started over SSH.
	cmd := Command{Path: path, Args: []string{"--norc", "-e", "-o", "pipefail", "-c", "--", script}, Env: values, Stdout: last}
	if size > maxInline {
		file, err := t.writeScript(script, values)
		if err != nil {
			return err
		}
		cmd.Args, cmd.Env = append(cmd.Args[:4], file), nil
	}
	if err := t.Exec(ctx, cmd); err != nil {
		return err
	}
	return t.ReturnLine(last)
}

// writeScript puts a script and its values in files, keeping the script's line numbers.
func (t *Try) writeScript(script string, values []string) (string, error) {
	dir, err := t.TempDir()
	if err != nil {
		return "", err
	}
	var assignments strings.Builder
	for _, pair := range values {
		name, value, _ := strings.Cut(pair, "=")
		assignments.WriteString(name + "=" + shellQuote(value) + "\n")
	}
	return dir + "/script", errors.Join(
		os.WriteFile(dir+"/values", []byte(assignments.String()), 0o600),
		os.WriteFile(dir+"/script", []byte(". "+shellQuote(dir+"/values")+"; "+script), 0o600),
	)
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
