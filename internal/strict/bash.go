package strict

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	shell "mvdan.cc/sh/v3/syntax"

	"github.com/freshet-dev/freshet/internal/dag/syntax"
	"github.com/freshet-dev/freshet/internal/template"
)

const (
	// standIn takes the place of each value in a script. Bash reads it as a word, a name or a number, as the place requires.
	standIn = "FRESHET_VALUE"
	// maxScriptBytes bounds the nesting that the parser of Go has to follow. A longer script is only given to bash.
	maxScriptBytes = 128 << 10
)

// interpreters take a script as their first argument.
var interpreters = []string{"bash", "sh", "source", ".", "python", "python3", "Rscript", "node", "perl", "ruby"}

// script is what is known of one bash script, wherever it stands.
type script struct {
	fault string
	runs  []scriptUse
}

// scriptUse is a file that a script runs.
type scriptUse struct {
	path     string
	inDagDir bool // the path started with $DAG_DIR
	direct   bool // it is the command, and not an interpreter's argument
	first    bool // no command comes before it, so none can have made it
}

func (in *inspection) script(n *syntax.Node, at place) {
	text, ok, _ := template.Outline(n.Text, standIn) // the template has been checked
	if !ok {
		return
	}
	s := in.scripts[text]
	if s == nil {
		if in.scripts == nil {
			in.scripts = map[string]*script{}
		}
		s = parseScript(text)
		in.scripts[text] = s
	}
	if s.fault != "" {
		in.report(n, "%s", s.fault)
	}
	for _, use := range s.runs {
		if in.dir != "" {
			in.scriptFile(n, use, at)
		}
	}
}

func (in *inspection) scriptFile(n *syntax.Node, use scriptUse, at place) {
	dir, cwd := in.dir, withoutDagDir(at.task.Cwd)
	switch {
	case use.inDagDir:
	case use.direct && !strings.Contains(use.path, "/"):
		if _, err := exec.LookPath(use.path); err != nil && at.task.Env["PATH"] == "" {
			in.report(n, `%s is not on the PATH: for a script beside the DAG file, write "$DAG_DIR/%[1]s"`, use.path)
		}
		return
	case at.task.Name == "" || filepath.IsAbs(cwd) || template.HasMarkers(cwd): // its working folder is not known here
		return
	case cwd == "":
		if use.first || exists(in.dir, use.path) {
			in.report(n, `the task starts in an empty folder, which has no %s: write "$DAG_DIR/%s", or set cwd`, use.path, filepath.Clean(use.path))
		}
		return
	default:
		dir = filepath.Join(dir, cwd)
	}
	if info := in.find(n, dir, use.path); info != nil && use.direct && info.Mode()&0o111 == 0 {
		in.report(n, "%s is not executable: run chmod +x on it, or start it with bash", use.path)
	}
}

// parseScript lets bash itself judge the syntax. The parser of Go words the fault better, and gives the commands.
func parseScript(text string) *script {
	var file *shell.File
	var parseErr error
	if len(text) <= maxScriptBytes {
		file, parseErr = shell.NewParser().Parse(strings.NewReader(text), "")
	}
	check := exec.Command("bash", "--norc", "-n", "-O", "extglob") // which a script may turn on
	check.Stdin, check.Env = strings.NewReader(text), []string{}
	said, err := check.CombinedOutput()
	if _, refused := errors.AsType[*exec.ExitError](err); refused {
		fault, _, _ := strings.Cut(strings.TrimPrefix(string(said), "bash: "), "\n")
		if precise, ok := errors.AsType[shell.ParseError](parseErr); ok {
			fault = fmt.Sprintf("line %d: %s", precise.Pos.Line(), precise.Text)
		}
		return &script{fault: "bash cannot parse the script: " + strings.ReplaceAll(fault, standIn, "{{ … }}")}
	} else if err != nil {
		return &script{fault: fmt.Sprintf("cannot have bash check the script: %v", err)}
	}
	if file == nil || parseErr != nil {
		return &script{}
	}
	return &script{runs: filesRun(file, text)}
}

// filesRun lists the files that a script runs, but for those that it may have made, tested for or moved to first.
func filesRun(file *shell.File, text string) (runs []scriptUse) {
	first, moved := true, false
	shell.Walk(file, func(node shell.Node) bool {
		call, ok := node.(*shell.CallExpr)
		if !ok || len(call.Args) == 0 {
			return true
		}
		words := call.Args
		if words[0].Lit() == "exec" && len(words) > 1 {
			words = words[1:]
		}
		command, word := words[0].Lit(), words[0]
		if slices.Contains(interpreters, command) && len(words) > 1 {
			word = words[1]
		}
		use, known := pathOf(word)
		use.direct, use.first = word == words[0], first
		isFile := use.inDagDir || strings.Contains(use.path, "/") || slices.Contains([]string{".sh", ".py"}, filepath.Ext(use.path))
		mentioned := strings.Contains(text[:word.Pos().Offset()], filepath.Base(use.path))
		if known && isFile && !mentioned && (use.inDagDir || !moved) {
			runs = append(runs, use)
		}
		first = first && command == "set"
		moved = moved || command == "cd" || command == "pushd" || strings.Contains(text[:call.End().Offset()], "PATH=")
		return true
	})
	return runs
}

// pathOf reads a word that is a relative path, or one from $DAG_DIR, and has nothing else to expand.
func pathOf(word *shell.Word) (use scriptUse, known bool) {
	var parts []shell.WordPart
	for _, part := range word.Parts {
		if quoted, ok := part.(*shell.DblQuoted); ok {
			parts = append(parts, quoted.Parts...)
		} else {
			parts = append(parts, part)
		}
	}
	for i, part := range parts {
		switch part := part.(type) {
		case *shell.Lit:
			use.path += part.Value
		case *shell.SglQuoted:
			use.path += part.Value
		case *shell.ParamExp:
			if i > 0 || cmp.Or(part.Param, &shell.Lit{}).Value != "DAG_DIR" || part.Exp != nil || part.Repl != nil || part.Slice != nil {
				return use, false
			}
			use.inDagDir = true
		default:
			return use, false
		}
	}
	if use.inDagDir {
		use.path = strings.TrimLeft(use.path, "/")
	}
	return use, use.path != "" && !strings.ContainsAny(use.path[:1], "/~-") && !strings.ContainsAny(use.path, `*?[{\`) && !strings.Contains(use.path, standIn)
}
