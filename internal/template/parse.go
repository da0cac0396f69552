package template

import (
	"slices"
	"strings"
)

type stmtKind int

const (
	textStmt  stmtKind = iota // text
	printStmt                 // x
	doStmt                    // x
	ifStmt                    // x, body, otherwise
	forStmt                   // target, x, filter, body, otherwise
	setStmt                   // target, x
	withStmt                  // body, whose first statements set its names
	macroStmt                 // text, params, body
)

type stmt struct {
	kind              stmtKind
	text              string
	x, target, filter *expr
	params            []param
	body, otherwise   []*stmt
	start, end        int // of a {{ }} tag that trims nothing before it; else 0
}

type param struct {
	name     string
	fallback *expr
}

type parser struct {
	lexer
	tokens []token // of the current tag
	next   int
	depth  int
}

func newParser(c *cursor, source string) *parser {
	if len(source) > MaxSourceBytes {
		panic(failure("the template is longer than %d MiB: move its data into a file", MaxSourceBytes>>20))
	}
	// As Jinja does, read every kind of line end as a newline and drop the last.
	source = strings.ReplaceAll(strings.ReplaceAll(source, "\r\n", "\n"), "\r", "\n")
	c.source = strings.TrimSuffix(source, "\n")
	return &parser{lexer: lexer{cursor: c}}
}

func parseTemplate(c *cursor, source string) []*stmt {
	body, _ := newParser(c, source).block()
	return body
}

func parseExpression(c *cursor, source string) *expr {
	p := newParser(c, strings.TrimSpace(source))
	if p.skip("{{") {
		p.readTag("}}")
	} else {
		p.readTag("")
	}
	x := p.tuple(p.expression)
	p.endTag()
	if p.rest() != "" {
		panic(failure("write one expression, such as response.json().state == 'done', with no text around it"))
	}
	return x
}

func (p *parser) readTag(closer string) { p.tokens, p.next = p.tag(p.tokens[:0], closer), 0 }

func (p *parser) peek() token { return p.tokens[p.next] }

// accept passes the next token if it is this word or sign.
func (p *parser) accept(text string) bool {
	found := p.peek().text == text
	if found {
		p.next++
	}
	return found
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		panic(p.unexpected(`"` + text + `"`))
	}
}

func (p *parser) name() string {
	if p.peek().kind != nameToken {
		panic(p.unexpected("a name"))
	}
	p.next++
	return p.tokens[p.next-1].text
}

func (p *parser) endTag() {
	if p.peek().kind != endToken {
		panic(p.unexpected("the end of the tag"))
	}
}

func (p *parser) unexpected(want string) *Error {
	t := p.peek()
	p.at = t.at
	switch {
	case t.kind == endToken:
		return failure("expected %s before the end of the tag", want)
	case p.next == 0:
		return failure("expected %s, not %q%s", want, t.text, rawAdvice)
	}
	return failure("expected %s, not %q, after %q", want, t.text, p.tokens[p.next-1].text)
}

func (p *parser) descend() {
	p.depth++
	if p.depth > MaxNesting {
		panic(failure("the template is nested more than %d deep", MaxNesting))
	}
}

// block parses statements up to a tag that starts with one of ends, and returns that word. With none it parses to the end.
func (p *parser) block(ends ...string) (body []*stmt, end string) {
	p.descend()
	defer func() { p.depth-- }()
	for opened := p.at; ; {
		text, opener := p.text()
		if text != "" {
			body = append(body, &stmt{kind: textStmt, text: text})
		}
		switch opener {
		case 0:
			if len(ends) > 0 {
				p.at = opened
				panic(failure("a block is never closed with {%% %s %%}", ends[0]))
			}
			return body, ""
		case '#':
			p.comment()
		case '{':
			s := &stmt{kind: printStmt, start: p.at}
			p.readTag("}}")
			s.x = p.tuple(p.expression)
			p.endTag()
			if p.source[s.start+2] != '-' {
				s.end = p.pos
			}
			body = append(body, s)
		case '%':
			p.readTag("%}")
			word := p.name()
			if slices.Contains(ends, word) {
				return body, word
			}
			body = append(body, p.statement(word))
		}
	}
}

// body parses from the end of the current tag through the closing one.
func (p *parser) body(end string) []*stmt {
	p.endTag()
	body, _ := p.block(end)
	p.endTag()
	return body
}

func (p *parser) statement(word string) *stmt {
	switch word {
	case "if":
		return p.conditional()
	case "for":
		return p.loop()
	case "set":
		return p.assignment()
	case "with":
		return p.with()
	case "macro":
		return p.macro()
	case "filter":
		return &stmt{kind: printStmt, x: p.captured("endfilter", true)}
	case "do":
		s := &stmt{kind: doStmt, x: p.tuple(p.expression)}
		p.endTag()
		return s
	case "raw":
		p.endTag()
		return &stmt{kind: textStmt, text: p.raw()}
	}
	if strings.HasPrefix(word, "end") || word == "else" || word == "elif" {
		panic(failure("{%% %s %%} does not belong to the block that is open here", word))
	}
	panic(failure("{%% %s %%} is not supported: the tags are if, for, set, with, do, macro, filter and raw", word))
}

func (p *parser) conditional() *stmt {
	first := &stmt{kind: ifStmt}
	for s := first; ; s = s.otherwise[0] {
		s.x = p.tuple(p.expression)
		p.endTag()
		var end string
		s.body, end = p.block("endif", "elif", "else")
		switch end {
		case "elif":
			s.otherwise = []*stmt{{kind: ifStmt}}
			continue
		case "else":
			s.otherwise = p.body("endif")
		}
		p.endTag()
		return first
	}
}

func (p *parser) loop() *stmt {
	s := &stmt{kind: forStmt, target: p.tuple(p.target)}
	p.expect("in")
	s.x = p.tuple(p.or)
	if p.accept("if") {
		s.filter = p.expression()
	}
	p.endTag()
	var end string
	s.body, end = p.block("endfor", "else")
	if end == "else" {
		s.otherwise = p.body("endfor")
	}
	p.endTag()
	return s
}

func (p *parser) target() *expr {
	p.descend()
	defer func() { p.depth-- }()
	if p.accept("(") {
		x := p.tuple(p.target)
		p.expect(")")
		return x
	}
	start := p.peek().at
	x := p.node(start, expr{kind: nameExpr, name: p.name()})
	if p.accept(".") {
		x = p.node(start, expr{kind: attrExpr, x: x, name: p.name()})
	}
	return x
}

func (p *parser) assignment() *stmt {
	s := &stmt{kind: setStmt, target: p.tuple(p.target)}
	if p.accept("=") {
		s.x = p.tuple(p.expression)
		p.endTag()
	} else {
		s.x = p.captured("endset", p.accept("|"))
	}
	return s
}

// captured parses the filters that end a tag and the block whose text they are applied to.
func (p *parser) captured(end string, filtered bool) *expr {
	start := p.tokens[0].at
	block := p.node(start, expr{kind: blockExpr})
	x := block
	for ; filtered; filtered = p.accept("|") {
		x = p.filter(start, x)
	}
	block.body = p.body(end)
	return x
}

func (p *parser) with() *stmt {
	// One assignment of a tuple, so that no value sees the names beside it.
	names, values := &expr{kind: tupleExpr}, &expr{kind: tupleExpr, at: p.at}
	for more := p.peek().kind != endToken; more; more = p.accept(",") {
		names.args = append(names.args, p.target())
		p.expect("=")
		values.args = append(values.args, p.expression())
	}
	return &stmt{kind: withStmt, body: append([]*stmt{{kind: setStmt, target: names, x: values}}, p.body("endwith")...)}
}

func (p *parser) macro() *stmt {
	s := &stmt{kind: macroStmt, text: p.name()}
	p.expect("(")
	p.commaList(")", func() {
		arg := param{name: p.name()}
		if p.accept("=") {
			arg.fallback = p.expression()
		}
		s.params = append(s.params, arg)
	})
	s.body = p.body("endmacro")
	return s
}
