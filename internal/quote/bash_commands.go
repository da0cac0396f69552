package quote

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// visitCommand is visit for the commands that read some of their words, or their input, a second time.
func (l *locator) visitCommand(node syntax.Node, p place) bool {
	switch n := node.(type) {
	case *syntax.Stmt:
		l.statements(nil, n.Comments, p)
		if n.Cmd != nil {
			l.walk(n.Cmd, p)
		}
		for _, r := range n.Redirs {
			l.redirect(r, runsInput(n), p)
		}
	case *syntax.BinaryCmd:
		if (n.Op != syntax.Pipe && n.Op != syntax.PipeAll) || !runsInput(n.Y) {
			return false
		}
		l.walk(n.X, p.guarded(plainWord))
		l.walk(n.Y, p)
	case *syntax.CallExpr:
		for _, assign := range n.Assigns {
			l.walk(assign, p)
		}
		for i, g := range argumentGuards(n.Args) {
			l.word(n.Args[i], p.guarded(g))
		}
	case *syntax.DeclClause:
		flags := declarationFlags(n)
		for _, arg := range n.Args {
			attributes := flags
			if arg.Name != nil {
				attributes += l.attributes[arg.Name.Value]
			}
			// A declaration reads text in parentheses as the elements of an array, and expands them.
			if arg.Array == nil && strings.ContainsAny(attributes, "aA") || arg.Name == nil && strings.Contains(flags, "i") {
				l.walk(arg, p.guarded(plainWord))
			} else {
				l.walk(arg, p)
			}
		}
	case *syntax.BinaryTest:
		if !slices.Contains([]syntax.BinTestOperator{syntax.TsEql, syntax.TsNeq, syntax.TsLeq, syntax.TsGeq, syntax.TsLss, syntax.TsGtr}, n.Op) {
			return false
		}
		l.walk(n.X, p.guarded(integerOnly))
		l.walk(n.Y, p.guarded(integerOnly))
	case *syntax.UnaryTest:
		if n.Op != syntax.TsVarSet && n.Op != syntax.TsRefVar {
			return false
		}
		l.walk(n.X, p.guarded(noSubscript))
	default:
		return false
	}
	return true
}

func (l *locator) redirect(r *syntax.Redirect, runsInput bool, p place) {
	// Bash expands the word after >& twice.
	if r.Op == syntax.DplOut || runsInput && (r.Op == syntax.WordHdoc || r.Op == syntax.RdrIn && isProcess(r.Word) || r.Hdoc != nil) {
		p.guard |= plainWord
	}
	if r.Op != syntax.Hdoc && r.Op != syntax.DashHdoc {
		l.word(r.Word, p)
		return
	}
	if r.Hdoc == nil {
		return
	}
	delimiter := wordText(r.Word)
	if delimiter == r.Word.Lit() {
		p.quoting, p.inQuotes = expanding, true
		l.word(r.Hdoc, p)
	} else if body := r.Hdoc.Lit(); len(l.slotsIn(body)) > 0 && !p.backquoted && l.expandHereDocument(r, delimiter) {
		l.mark(body, p.quoted(literalDocument))
	}
}

func isProcess(w *syntax.Word) bool {
	_, ok := w.Parts[0].(*syntax.ProcSubst)
	return ok
}

// wordText returns the fixed text of a word without its quoting. An expansion in it shows as $.
func wordText(w *syntax.Word) string {
	if w == nil {
		return ""
	}
	var b strings.Builder
	for _, part := range w.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			b.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
		case *syntax.SglQuoted:
			b.WriteString(part.Value)
		case *syntax.DblQuoted:
			b.WriteString(wordText(&syntax.Word{Parts: part.Parts}))
		default:
			b.WriteByte('$')
		}
	}
	return b.String()
}

func wordTexts(words []*syntax.Word) []string {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = wordText(w)
	}
	return texts
}

func isShell(word string) bool {
	return slices.Contains([]string{"bash", "sh", "dash", "ash", "ksh", "zsh"}, path.Base(word))
}

// commandIndex returns the position of the command that runs, past those that only start another.
func commandIndex(words []string) int {
	wrappers := []string{"command", "builtin", "exec", "sudo", "doas", "env", "nohup", "nice", "timeout", "sshpass", "setsid"}
	rereading := []string{"eval", "trap", "alias", "ssh", "watch", "su", "runuser", "flock", "let", "source", "read", "unset", "printf", "declare"}
	if slices.Contains(wrappers, path.Base(words[0])) {
		return max(0, slices.IndexFunc(words, func(word string) bool { return isShell(word) || slices.Contains(rereading, path.Base(word)) }))
	}
	return 0
}

// shellOperand reads a shell's options. It returns the position of the first operand, and the letters of the options.
func shellOperand(words []string, i int) (operand int, letters string) {
	for i++; i < len(words) && len(words[i]) > 0 && strings.ContainsAny(words[i][:1], "-+"); i++ {
		if !strings.HasPrefix(words[i], "--") {
			letters += words[i]
			if strings.ContainsAny(words[i], "oO") {
				i++
			}
		}
	}
	return i, letters
}

// sshCommand returns the position of the remote command, past the options and the host.
func sshCommand(words []string, i int) int {
	for host := false; i+1 < len(words); {
		i++
		switch word := words[i]; {
		case len(word) == 2 && word[0] == '-' && strings.Contains("BbcDEeFIiJLlmOoPpQRSWw", word[1:]):
			i++
		case strings.HasPrefix(word, "-"):
		case host:
			return i
		default:
			host = true
		}
	}
	return len(words)
}

// argumentGuards returns the guard of each word of a command.
func argumentGuards(args []*syntax.Word) []guard {
	if len(args) == 0 {
		return nil
	}
	words, guards := wordTexts(args), make([]guard, len(args))
	from := func(start int, g guard) {
		for i := start; i < len(guards); i++ {
			guards[i] |= g
		}
	}
	following := func(g guard, options ...string) {
		for i := 1; i < len(words); i++ {
			if slices.Contains(options, words[i-1]) {
				guards[i] |= g
			}
		}
	}
	switch at := commandIndex(words); path.Base(words[at]) {
	case "eval", "trap", "alias", "watch", "let", "declare":
		from(at+1, plainWord)
	case "ssh":
		from(sshCommand(words, at), plainWord)
	case "su", "runuser", "flock":
		following(plainWord, "-c", "-lc", "--command")
	case "read", "unset", "mapfile", "readarray", "getopts", "wait":
		from(at+1, noSubscript)
	case "printf", "test", "[":
		following(noSubscript, "-v")
	case "source", ".":
		if at+1 < len(args) && isProcess(args[at+1]) {
			guards[at+1] |= plainWord
		}
	}
	// A shell may be started by any command, such as xargs, find, docker or kubectl.
	for i, word := range words {
		if !isShell(word) {
			continue
		}
		if operand, letters := shellOperand(words, i); operand < len(args) && (strings.Contains(letters, "c") || isProcess(args[operand])) {
			guards[operand] |= plainWord
		}
	}
	return guards
}

// runsInput reports whether a statement is a shell that takes its script from standard input.
func runsInput(stmt *syntax.Stmt) bool {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return false
	}
	words := wordTexts(call.Args)
	at := commandIndex(words)
	switch path.Base(words[at]) {
	case "su":
		return !slices.Contains(words, "-c")
	case "source", ".":
		return slices.Contains(words, "/dev/stdin")
	case "ssh":
		words = strings.Fields(strings.Join(words[sshCommand(words, at):], " "))
		if len(words) == 0 {
			return true
		}
		at = commandIndex(words)
	case "docker", "podman", "kubectl":
		at = max(0, slices.IndexFunc(words, isShell))
	}
	if !isShell(words[at]) {
		return false
	}
	operand, letters := shellOperand(words, at)
	return !strings.Contains(letters, "c") && (operand >= len(words) || strings.Contains(letters, "s") || words[operand] == "/dev/stdin")
}
