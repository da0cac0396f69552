package template

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// Some names are known early: when a document is read, long before a task runs. A template that uses only those is evaluated
// then. In any other, each use of one is replaced by a literal, so that it is still a value when the task renders the rest.

// Constant is the value of an early name. Many templates may share it, one at a time.
type Constant struct {
	Value   any // as in a Scope
	adopted any
}

// Early gives the early names their values, and counts the work of all the templates that use it.
type Early struct {
	Lookup func(name string) *Constant // nil for a name that has no value here
	Steps  int
}

// Partial is a template that uses early names.
type Partial struct {
	Names  []string // the early names that it uses
	Static bool     // it needs nothing else
	Whole  bool     // it is static, and one expression

	source  string
	body    []*stmt
	early   map[*expr]bool // the places where it reads them, and no name that it has set itself
	uses    []earlyUse     // in the order of the source
	mutates bool           // it may change a list or a mapping
}

// earlyUse is an early name with the keys that follow it, as in values.buckets[each.region].
type earlyUse struct {
	x        *expr
	tested   bool  // by default or is defined
	optional bool  // early values decide whether it is reached
	print    *stmt // in place of x: a tag, outside any block, that prints nothing but early values
}

var mutators = []string{"append", "extend", "insert", "remove", "pop", "sort", "reverse", "update", "setdefault"}

// Prepare returns nil for a template that uses none of these names.
func Prepare(source string, names ...string) (p *Partial, err error) {
	c := newChecker()
	defer c.catch(&err)
	body := parseTemplate(&c.cursor, source)
	c.block(body)
	p = &Partial{source: c.source, body: body, early: map[*expr]bool{}, Static: len(c.used) == 0}
	for _, x := range c.unknown {
		if !slices.Contains(names, x.name) {
			p.Static = false
			continue
		}
		p.early[x] = true
		if !slices.Contains(p.Names, x.name) {
			p.Names = append(p.Names, x.name)
		}
	}
	if p.Names == nil {
		return nil, nil
	}
	eachExpr(body, func(x *expr) {
		p.mutates = p.mutates || x.kind == attrExpr && slices.Contains(mutators, x.name)
		p.Static = p.Static && !isRandom(x)
	})
	p.Whole = p.Static && len(body) == 1 && body[0].kind == printStmt
	for _, s := range body {
		if s.kind == printStmt && s.end > 0 && p.onlyEarly(s.x) {
			p.uses = append(p.uses, earlyUse{x: &expr{at: s.start}, print: s})
		}
	}
	p.findInBlock(body, false)
	slices.SortStableFunc(p.uses, func(a, b earlyUse) int { return cmp.Compare(a.x.at, b.x.at) })
	return p, nil
}

func isRandom(x *expr) bool { return x.kind == filterExpr && x.name == "random" }

// eachExpr visits the expressions of some statements, at any depth.
func eachExpr(body []*stmt, visit func(*expr)) {
	for _, s := range body {
		s.x.each(visit)
		s.filter.each(visit)
		for _, p := range s.params {
			p.fallback.each(visit)
		}
		eachExpr(s.body, visit)
		eachExpr(s.otherwise, visit)
	}
}

func (x *expr) each(visit func(*expr)) {
	if x == nil {
		return
	}
	visit(x)
	x.x.each(visit)
	for _, arg := range x.args {
		arg.each(visit)
	}
	eachExpr(x.body, visit)
}

func (p *Partial) mentionsEarly(x *expr) (found bool) {
	x.each(func(x *expr) { found = found || p.early[x] })
	return found
}

func (p *Partial) onlyEarly(x *expr) bool {
	other := false
	x.each(func(x *expr) { other = other || x.kind == nameExpr && !p.early[x] || isRandom(x) })
	return !other && p.mentionsEarly(x)
}

// isUse reports whether x is an early name, or a key of one that is known early too.
func (p *Partial) isUse(x *expr) bool {
	known := func(arg *expr) bool { return arg.kind == literalExpr || p.isUse(arg) }
	switch x.kind {
	case nameExpr:
		return p.early[x]
	case attrExpr:
		return p.isUse(x.x)
	case indexExpr:
		return p.isUse(x.x) && known(x.args[0])
	case callExpr:
		return x.x.kind == attrExpr && x.x.name == "get" && p.isUse(x.x.x) && !slices.ContainsFunc(x.args, func(arg *expr) bool { return !known(arg) })
	}
	return false
}

func (p *Partial) findInBlock(body []*stmt, optional bool) {
	for _, s := range body {
		p.find(s.x, optional)
		inner := optional || p.mentionsEarly(s.x)
		p.find(s.filter, inner)
		for _, param := range s.params {
			p.find(param.fallback, optional)
		}
		p.findInBlock(s.body, inner)
		p.findInBlock(s.otherwise, inner)
	}
}

func (p *Partial) find(x *expr, optional bool) {
	if x == nil {
		return
	}
	if p.isUse(x) {
		p.uses = append(p.uses, earlyUse{x: x, optional: optional})
		return
	}
	switch {
	case x.kind == callExpr && x.x.kind == attrExpr:
		p.find(x.x.x, optional) // the name after it is a method's, and no key
	case testsPresence(x) && p.isUse(x.x):
		p.uses = append(p.uses, earlyUse{x: x.x, optional: optional, tested: true})
	default:
		p.find(x.x, optional)
	}
	chooses := x.kind == choiceExpr || x.kind == binaryExpr && (x.name == "and" || x.name == "or")
	for _, arg := range x.args {
		p.find(arg, optional || chooses && p.mentionsEarly(x.x))
	}
	p.findInBlock(x.body, optional)
}

// Path returns the name and the keys of a template that is only those, such as {{ each.region }}, and nil for any other.
func (p *Partial) Path() (path []string) {
	if !p.Whole {
		return nil
	}
	x := p.body[0].x
	for ; x.kind == attrExpr; x = x.x {
		path = append(path, x.name)
	}
	if !p.early[x] {
		return nil
	}
	path = append(path, x.name)
	slices.Reverse(path)
	return path
}

// evaluate does some work in which the early names have their values.
func (p *Partial) evaluate(early *Early, work func(e *evaluator)) (err error) {
	e := newEvaluator(Scope{Lookup: func(string) (any, bool) { return nil, false }})
	e.source = p.source
	defer e.catch(&err)
	defer func() { early.Steps += e.steps }()
	for _, name := range p.Names {
		constant := early.Lookup(name)
		switch {
		case constant == nil:
			continue
		case p.mutates:
			e.frame.set(name, e.adopt(constant.Value))
			continue
		case constant.adopted == nil:
			constant.adopted = e.adopt(constant.Value)
		}
		e.frame.set(name, constant.adopted)
	}
	work(e)
	return nil
}

// Text renders a template that is Static.
func (p *Partial) Text(early *Early) (text string, err error) {
	err = p.evaluate(early, func(e *evaluator) {
		e.run(p.body)
		text = joinPieces(e.out)
	})
	return text, err
}

// JSON returns the value of a template that is Whole.
func (p *Partial) JSON(early *Early) (value json.RawMessage, err error) {
	err = p.evaluate(early, func(e *evaluator) { value = json.RawMessage(e.toJSON(e.eval(p.body[0].x), wireJSON)) })
	return value, err
}

// Bind returns the template with a literal in place of each early value. A tag that prints nothing else is replaced by its
// text instead, if inline accepts that.
func (p *Partial) Bind(early *Early, inline func(text string) bool) (bound string, err error) {
	err = p.evaluate(early, func(e *evaluator) {
		var out strings.Builder
		done := 0
		replace := func(start, end int, text string) {
			out.WriteString(p.source[done:start])
			out.WriteString(e.made(text))
			fits(out.Len())
			done = end
		}
		for _, use := range p.uses {
			switch x := use.x; {
			case x.at < done:
			case use.print == nil:
				replace(x.at, x.at+len(x.text), e.literalOf(use))
			case inline != nil:
				if text := joinPieces(e.capture(e.frame, func() { e.print(use.print.x) })); inline(text) {
					replace(use.print.start, use.print.end, text)
				}
			}
		}
		bound = out.String() + p.source[done:]
		if strings.HasSuffix(bound, "\n") && HasMarkers(bound) {
			bound += "\n" // parsing has dropped the last one, and will again
		}
	})
	return bound, err
}

// literalOf writes a value that may be missing as one that is missing when the task runs.
func (e *evaluator) literalOf(use earlyUse) (literal string) {
	missing := "{}[" + Literal(use.x.text) + "]"
	if use.optional {
		depth := e.depth
		defer func() {
			switch caught := recover().(type) {
			case nil:
			case *Error:
				e.depth, literal = depth, missing
			default:
				panic(caught)
			}
		}()
	}
	v := e.loose(use.x)
	if _, absent := v.(*undefined); absent && use.tested {
		return missing
	}
	return e.literal(e.settle(v))
}

func (e *evaluator) literal(v any) string {
	e.spend(1)
	switch v := v.(type) {
	case string:
		return Literal(v)
	case typedFloat, hugeInt:
		return "(" + Literal(e.repr(v)) + " | number)"
	case int, float64:
		return "(" + e.repr(v) + ")"
	case *list:
		return "[" + e.join(len(v.items), ", ", func(i int) string { return e.literal(v.items[i]) }) + "]"
	case *dict:
		return "{" + e.join(len(v.keys), ", ", func(i int) string { return e.literal(v.keys[i]) + ": " + e.literal(v.values[i]) }) + "}"
	}
	return e.repr(v)
}

// Literal writes text as a string of the template language.
func Literal(text string) string {
	quoted := strconv.Quote(text)
	if strings.ContainsAny(quoted, `'\`) {
		return quoted
	}
	return "'" + text + "'" // which needs no escape in JSON
}
