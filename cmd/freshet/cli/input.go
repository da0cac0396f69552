package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/textfile"
)

// ReadJSON reads a flag that holds JSON, or @FILE, or - for standard input. It returns nil for "".
func (s *Session) ReadJSON(flag, given string) (*json.RawMessage, error) {
	if given == "" {
		return nil, nil
	}
	text, err := s.readFlagText(given)
	if err != nil {
		return nil, Usagef("%s: %w", flag, err)
	}
	var raw json.RawMessage
	syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &raw))
	if !bad {
		return &raw, nil
	} else if Exists(given) {
		return nil, Usagef("%s is not JSON: to read that file, write @%s", flag, given)
	}
	return nil, Usagef(`%s is not JSON, %s: write it as in '{"region": "eu"}', with straight double quotes and no comma at the end, or give @FILE`, flag, placeOf(syntax, text))
}

func placeOf(syntax *json.SyntaxError, text []byte) string {
	if !strings.HasPrefix(syntax.Error(), "invalid character") {
		return "as it ends too soon"
	}
	before := text[:syntax.Offset-1]
	return fmt.Sprintf("from line %d, column %d", 1+bytes.Count(before, []byte("\n")), 1+utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]))
}

func (s *Session) readFlagText(given string) ([]byte, error) {
	if given == "-" {
		return s.ReadText(s.Cmd.InOrStdin(), "standard input")
	}
	path, isFile := strings.CutPrefix(given, "@")
	if !isFile {
		return []byte(given), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return s.ReadText(file, path)
}

// Await returns what read does, unless the user interrupts it.
func Await[T any](s *Session, read func() (T, error)) (T, error) {
	var value T
	failed := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		failed <- err
	}()
	select {
	case err := <-failed:
		return value, err
	case <-s.Ctx.Done():
		return *new(T), s.Ctx.Err()
	}
}

// ReadText reads all of a file or a pipe, as UTF-8.
func (s *Session) ReadText(from io.Reader, name string) ([]byte, error) {
	data, err := Await(s, func() ([]byte, error) { return io.ReadAll(io.LimitReader(from, dag.MaxSourceBytes+1)) })
	if err != nil {
		return nil, err
	} else if len(data) > dag.MaxSourceBytes {
		return nil, Usagef("%s holds more than %d MiB", name, dag.MaxSourceBytes>>20)
	}
	if data, err = textfile.Decode(data); err != nil {
		return nil, Usagef("in %s, %w", name, err)
	}
	return data, nil
}

// checkText refuses what a request could carry only with some of its bytes replaced.
func checkText(what, text string) error {
	if !utf8.ValidString(text) {
		return Usagef("%s is not text in UTF-8", what)
	}
	return nil
}

// Interactive reports whether standard input is a terminal.
func Interactive() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// ReadSecret reads standard input, less its last line break. At a terminal it asks for one line, and does not echo it.
func (s *Session) ReadSecret(what string) (string, error) {
	if !Interactive() {
		input, err := s.ReadText(s.Cmd.InOrStdin(), "standard input")
		if len(input) == 0 && err == nil {
			err = Usagef("standard input is empty, and should hold the %s", what)
		}
		return strings.TrimSuffix(strings.TrimSuffix(string(input), "\n"), "\r"), err
	}
	fd := int(os.Stdin.Fd())
	if state, err := term.GetState(fd); err == nil {
		defer func() { _ = term.Restore(fd, state) }() // after an interrupt, the echo would stay off
	}
	fmt.Fprintf(s.Cmd.ErrOrStderr(), "Type the %s: ", what)
	defer s.Stderr.Sayf("")
	line, err := Await(s, func() ([]byte, error) { return term.ReadPassword(fd) })
	return string(line), cmp.Or(err, checkText("the "+what, string(line)))
}

// ReadVariable reads an environment variable that must be set.
func ReadVariable(name string) (string, error) {
	value, set := os.LookupEnv(name)
	if !set {
		return "", Usagef("--from-env names a variable that is not set: give its name, with no $")
	}
	return value, checkText("the variable that --from-env names", value)
}

func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// ValuesFlag adds --values, which may be given several times.
func ValuesFlag(cmd *cobra.Command, files *[]string) {
	cmd.Flags().StringArrayVar(files, "values", nil, "a YAML file whose values override those of every _values.yaml; of several, the last wins")
}

// ValuesFiles returns the absolute paths of the files of --values, once it has seen that they are there.
func ValuesFiles(names []string) (paths []string, _ error) {
	for _, name := range names {
		path, err := filepath.Abs(name)
		if err != nil {
			return nil, err
		} else if !Exists(path) {
			return nil, fmt.Errorf("--values: there is no file %s", name)
		}
		paths = append(paths, path)
	}
	return paths, nil
}
