package quote

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// quoting says how a reference must be written in a place.
type quoting int

const (
	unplaced quoting = iota // nowhere that a value can stand
	bare
	expanding // in double quotes, a here-document or arithmetic, where a reference needs no quotes of its own
	singleQuoted
	dollarQuoted    // $'...'
	literalDocument // a here-document whose delimiter was quoted
	comment
	spliced // a name or {1..n}, where bash expands nothing, so the checked value itself is written
)

// guard says what a value must be like, in a place where bash reads it again after expanding it.
type guard int

const (
	integerOnly guard = 1 << iota
	noSubscript       // a[$(command)] is how arithmetic and names come to run code
	plainWord
)

// indirect weakens a guard for a value that only may end up in the guarded place.
func (g guard) indirect() guard {
	if g&integerOnly != 0 {
		return g&^integerOnly | noSubscript
	}
	return g
}

type place struct {
	quoting     quoting
	guard       guard
	backquoted  bool
	afterDollar bool
	inQuotes    bool   // double ones, or a here-document
	variable    string // the one that is being assigned
}

func (p place) quoted(q quoting) place {
	p.quoting = q
	return p
}

func (p place) guarded(g guard) place {
	p.guard |= g
	return p
}

// arithmetic is the place of an expression within p. Its result is a number, so p's own guards end here.
func (p place) arithmetic() place {
	return place{quoting: expanding, guard: integerOnly, backquoted: p.backquoted}
}

// locator finds the place of every slot, and follows values through the script's own variables.
type locator struct {
	*script
	attributes map[string]string   // the flags that a variable is declared with anywhere
	guards     map[string]guard    // by variable, from the places where it is read
	sources    map[string][]string // the variables that a variable is assigned from
}

func (s *script) locate(file *syntax.File) {
	l := &locator{script: s, attributes: map[string]string{}, guards: map[string]guard{}, sources: map[string][]string{}}
	depth := 0
	syntax.Walk(file, func(node syntax.Node) bool {
		if node == nil {
			depth--
		} else {
			depth++
		}
		if depth > maxScriptDepth {
			panic(tooDeep())
		}
		l.noteAttributes(node)
		return true
	})
	l.walk(file, place{quoting: bare})
	for pending := slices.Sorted(maps.Keys(l.guards)); len(pending) > 0; pending = pending[1:] {
		g := l.guards[pending[0]]
		for _, source := range l.sources[pending[0]] {
			if l.guards[source]&g != g {
				l.guards[source] |= g
				pending = append(pending, source)
			}
		}
	}
	for _, slot := range s.slots {
		slot.guard |= l.guards[slot.variable]
	}
}

func (l *locator) noteAttributes(node syntax.Node) {
	switch n := node.(type) {
	case *syntax.DeclClause:
		flags := declarationFlags(n)
		for _, arg := range n.Args {
			if arg.Name != nil {
				l.attributes[arg.Name.Value] += flags
			}
		}
	case *syntax.Assign:
		if n.Name != nil && (n.Array != nil || n.Index != nil) {
			l.attributes[n.Name.Value] += "a"
		}
	}
}

func declarationFlags(n *syntax.DeclClause) (flags string) {
	for _, arg := range n.Args {
		if arg.Name == nil && strings.HasPrefix(wordText(arg.Value), "-") {
			flags += wordText(arg.Value)
		}
	}
	return flags
}

// mark puts the slots in text at a place.
func (l *locator) mark(text string, p place) {
	for _, slot := range l.slotsIn(text) {
		slot.place = p
	}
	if p.guard&integerOnly != 0 {
		// Arithmetic reads variables by their bare names.
		for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return !IsWordRune(r) }) {
			l.read(name, p)
		}
	}
}

// read notes that a variable is expanded at a place.
func (l *locator) read(name string, p place) {
	if p.guard != 0 {
		l.guards[name] |= p.guard.indirect()
	}
	if p.variable != "" {
		l.sources[p.variable] = append(l.sources[p.variable], name)
	}
}

func (l *locator) word(w *syntax.Word, p place) {
	if w != nil {
		l.walk(w, p)
	}
}

func (l *locator) expressions(p place, all ...syntax.ArithmExpr) {
	for _, x := range all {
		if x != nil {
			l.walk(x, p)
		}
	}
}

func (l *locator) statements(all []*syntax.Stmt, last []syntax.Comment, p place) {
	l.walk(&syntax.File{Stmts: all, Last: last}, place{quoting: bare, guard: p.guard.indirect(), backquoted: p.backquoted})
}

func (l *locator) walk(root syntax.Node, p place) {
	syntax.Walk(root, func(node syntax.Node) bool { return !l.visit(node, p) })
}

// visit reports whether it has dealt with the node and all below it.
func (l *locator) visit(node syntax.Node, p place) bool {
	switch n := node.(type) {
	case *syntax.Comment:
		l.mark(n.Text, place{quoting: comment})
	case *syntax.Lit:
		l.literal(n.Value, p)
	case *syntax.SglQuoted:
		if n.Dollar {
			l.mark(n.Value, p.quoted(dollarQuoted))
		} else {
			l.mark(n.Value, p.quoted(singleQuoted))
		}
	case *syntax.DblQuoted:
		p.quoting, p.inQuotes = expanding, true
		l.walk(&syntax.Word{Parts: n.Parts}, p)
	case *syntax.ExtGlob:
		if !strings.ContainsAny(n.Pattern.Value, "'\"`$") {
			l.mark(n.Pattern.Value, p.quoted(bare))
		}
	case *syntax.CmdSubst:
		p.backquoted = p.backquoted || n.Backquotes
		l.statements(n.Stmts, n.Last, p)
	case *syntax.ProcSubst:
		l.statements(n.Stmts, n.Last, p)
	case *syntax.ParamExp:
		l.expansion(n, p)
	case *syntax.ArithmExp:
		l.expressions(p.arithmetic(), n.X)
	case *syntax.ArithmCmd:
		l.expressions(p.arithmetic(), n.X)
	case *syntax.LetClause:
		l.expressions(p.arithmetic(), n.Exprs...)
	case *syntax.CStyleLoop:
		l.expressions(p.arithmetic(), n.Init, n.Cond, n.Post)
	case *syntax.Assign:
		l.assignment(n, p)
	case *syntax.WordIter:
		l.mark(n.Name.Value, p.quoted(spliced))
		p.variable = n.Name.Value
		for _, item := range n.Items {
			l.word(item, p)
		}
	case *syntax.FuncDecl:
		if n.Name != nil {
			l.mark(n.Name.Value, p.quoted(spliced))
		}
		l.walk(n.Body, p)
	default:
		return l.visitCommand(node, p)
	}
	return true
}

func (l *locator) literal(text string, p place) {
	l.mark(text, p)
	if p.quoting != bare {
		return
	}
	for _, part := range strings.Split(text, "{")[1:] {
		if inner, _, closed := strings.Cut(part, "}"); closed && strings.Contains(inner, "..") && ConsistsOf(inner, ".-") {
			l.mark(inner, p.quoted(spliced).guarded(integerOnly))
		}
	}
}

// subscript places the index of an array, which is arithmetic unless the array is associative.
func (l *locator) subscript(array string, index syntax.ArithmExpr, p place) {
	if _, isWord := index.(*syntax.Word); isWord && strings.Contains(l.attributes[array], "A") {
		l.walk(index, place{quoting: bare, guard: noSubscript, backquoted: p.backquoted})
	} else {
		l.expressions(p.arithmetic(), index)
	}
}

func (l *locator) expansion(n *syntax.ParamExp, p place) {
	if n.Param == nil {
		return
	}
	name := n.Param.Value
	if !n.Length {
		l.read(name, p)
	}
	if n.Excl {
		l.read(name, place{guard: noSubscript})
	}
	if n.Short {
		// In $name{{ x }} and ${{ x }} the marker has run into the name, which the reference will not.
		for _, slot := range l.slotsIn(name) {
			slot.place = p
			slot.afterDollar = strings.HasSuffix(l.outline[:slot.start], "$")
		}
	} else {
		l.mark(name, p.quoted(spliced))
	}
	l.subscript(name, n.Index, p)
	if n.Slice != nil {
		l.expressions(p.arithmetic(), n.Slice.Offset, n.Slice.Length)
	}
	// Quotes work again inside ${...}, even between double quotes.
	inner := p.quoted(bare)
	if n.Repl != nil {
		l.word(n.Repl.Orig, inner)
		l.word(n.Repl.With, inner)
	}
	if n.Exp == nil || n.Exp.Word == nil {
		return
	}
	for _, part := range n.Exp.Word.Parts {
		if _, single := part.(*syntax.SglQuoted); !single || !p.inQuotes {
			l.walk(part, inner)
		}
	}
}

func (l *locator) assignment(n *syntax.Assign, p place) {
	if n.Name == nil {
		l.word(n.Value, p.guarded(noSubscript))
		return
	}
	name := n.Name.Value
	l.mark(name, p.quoted(spliced))
	l.subscript(name, n.Index, p)
	p.variable = name
	if strings.Contains(l.attributes[name], "i") || name == "RANDOM" || name == "OPTIND" || name == "SECONDS" {
		p.guard |= integerOnly
	}
	if strings.Contains(l.attributes[name], "n") {
		p.guard |= noSubscript
	}
	l.word(n.Value, p)
	if n.Array == nil {
		return
	}
	l.statements(nil, n.Array.Last, p)
	for _, element := range n.Array.Elems {
		l.statements(nil, element.Comments, p)
		l.subscript(name, element.Index, p)
		l.word(element.Value, p)
	}
}
