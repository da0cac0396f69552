package template

import "slices"

type exprKind int

const (
	literalExpr exprKind = iota // value
	nameExpr                    // name
	listExpr                    // args
	tupleExpr                   // args
	dictExpr                    // args: keys and values by turns
	attrExpr                    // x.name
	indexExpr                   // x[args[0]]
	sliceExpr                   // x[args[0]:args[1]:args[2]], where any may be nil
	callExpr                    // x(args)
	filterExpr                  // x | name(args)
	testExpr                    // x is name(args)
	unaryExpr                   // name x
	binaryExpr                  // x name args[0]
	compareExpr                 // x labels[0] args[0] labels[1] args[1] ...
	choiceExpr                  // args[0] if x else args[1], which may be nil
	blockExpr                   // the text of body
)

type expr struct {
	kind   exprKind
	name   string
	value  any
	x      *expr
	args   []*expr
	labels []string // of a call's args: a keyword, "*", "**", or "" for a positional one
	body   []*stmt

	at   int
	text string // as written
}

// node finishes an expression that runs from start through the last token read.
func (p *parser) node(start int, x expr) *expr {
	last := p.tokens[p.next-1]
	x.at, x.text = start, p.source[start:last.at+len(last.text)]
	return &x
}

// tuple parses one item, or several with commas and no brackets.
func (p *parser) tuple(item func() *expr) *expr {
	start, first := p.peek().at, item()
	if p.peek().text != "," {
		return first
	}
	items := []*expr{first}
	for p.accept(",") && p.peek().kind != endToken && p.peek().text != ")" {
		items = append(items, item())
	}
	return p.node(start, expr{kind: tupleExpr, args: items})
}

func (p *parser) commaList(closer string, item func()) {
	for !p.accept(closer) {
		item()
		if !p.accept(",") {
			p.expect(closer)
			return
		}
	}
}

func (p *parser) expression() *expr {
	p.descend()
	defer func() { p.depth-- }()
	start, x := p.peek().at, p.or()
	for p.accept("if") {
		choice := expr{kind: choiceExpr, x: p.or(), args: []*expr{x, nil}}
		if p.accept("else") {
			choice.args[1] = p.expression()
		}
		x = p.node(start, choice)
	}
	return x
}

func (p *parser) binary(operand func() *expr, operators ...string) *expr {
	start, x := p.peek().at, operand()
	for slices.Contains(operators, p.peek().text) {
		op := p.peek().text
		p.next++
		x = p.node(start, expr{kind: binaryExpr, name: op, x: x, args: []*expr{operand()}})
	}
	return x
}

func (p *parser) or() *expr      { return p.binary(p.and, "or") }
func (p *parser) and() *expr     { return p.binary(p.not, "and") }
func (p *parser) sum() *expr     { return p.binary(p.concat, "+", "-") }
func (p *parser) concat() *expr  { return p.binary(p.product, "~") }
func (p *parser) product() *expr { return p.binary(p.power, "*", "/", "//", "%") }
func (p *parser) power() *expr   { return p.binary(p.filtered, "**") }

func (p *parser) not() *expr {
	if start := p.peek().at; p.accept("not") {
		return p.node(start, expr{kind: unaryExpr, name: "not", x: p.not()})
	}
	return p.comparison()
}

func (p *parser) comparison() *expr {
	start := p.peek().at
	chain := expr{kind: compareExpr, x: p.sum()}
	for {
		switch op := p.peek().text; op {
		case "==", "!=", "<", "<=", ">", ">=", "in", "not":
			p.next++
			if op == "not" {
				p.expect("in")
			}
			chain.labels, chain.args = append(chain.labels, op), append(chain.args, p.sum())
		default:
			if chain.args == nil {
				return chain.x
			}
			return p.node(start, chain)
		}
	}
}

func (p *parser) filtered() *expr {
	start, x := p.peek().at, p.signed()
	for {
		switch {
		case p.accept("|"):
			x = p.filter(start, x)
		case p.accept("is"):
			x = p.test(start, x)
		default:
			return x
		}
	}
}

func (p *parser) filter(start int, x *expr) *expr {
	call := expr{kind: filterExpr, x: x, name: p.name()}
	if p.accept("(") {
		p.arguments(&call)
	}
	return p.node(start, call)
}

func (p *parser) test(start int, x *expr) *expr {
	negated := p.accept("not")
	call := expr{kind: testExpr, x: x, name: p.name()}
	switch t := p.peek(); {
	case p.accept("("):
		p.arguments(&call)
	case t.kind == literalToken, t.text == "[", t.text == "{",
		t.kind == nameToken && !slices.Contains([]string{"if", "else", "or", "and", "is"}, t.text):
		call.args, call.labels = []*expr{p.postfix()}, []string{""}
	}
	if negated {
		return p.node(start, expr{kind: unaryExpr, name: "not", x: p.node(start, call)})
	}
	return p.node(start, call)
}

func (p *parser) signed() *expr {
	if t := p.peek(); p.accept("-") || p.accept("+") {
		return p.node(t.at, expr{kind: unaryExpr, name: t.text, x: p.signed()})
	}
	return p.postfix()
}

func (p *parser) postfix() *expr {
	start, x := p.peek().at, p.primary()
	for {
		switch {
		case p.accept("."):
			if _, isIndex := p.peek().value.(int); isIndex {
				x = p.node(start, expr{kind: indexExpr, x: x, args: []*expr{p.primary()}})
			} else {
				x = p.node(start, expr{kind: attrExpr, x: x, name: p.name()})
			}
		case p.accept("["):
			x = p.node(start, p.subscript(x))
		case p.accept("("):
			call := expr{kind: callExpr, x: x}
			p.arguments(&call)
			x = p.node(start, call)
		default:
			return x
		}
	}
}

func (p *parser) subscript(x *expr) expr {
	sub := expr{kind: sliceExpr, x: x, args: make([]*expr, 3)}
	if p.peek().text != ":" {
		sub.args[0] = p.expression()
		if p.peek().text != ":" {
			sub.kind = indexExpr
		}
	}
	for i := 1; i < 3 && p.accept(":"); i++ {
		if next := p.peek().text; next != ":" && next != "]" {
			sub.args[i] = p.expression()
		}
	}
	p.expect("]")
	return sub
}

func (p *parser) arguments(call *expr) {
	p.commaList(")", func() {
		var label string
		if t := p.peek(); p.accept("*") || p.accept("**") {
			label = t.text
		} else if t.kind == nameToken && p.tokens[p.next+1].text == "=" {
			label = t.text
			p.next += 2
		} else if n := len(call.labels); n > 0 && call.labels[n-1] != "" && call.labels[n-1] != "*" {
			panic(p.unexpected("name=value, as in the argument before"))
		}
		call.labels, call.args = append(call.labels, label), append(call.args, p.expression())
	})
}

func (p *parser) primary() *expr {
	t := p.peek()
	var x expr
	switch {
	case t.kind == literalToken:
		x.value = p.literal()
	case p.accept("true") || p.accept("True"):
		x.value = true
	case p.accept("false") || p.accept("False"):
		x.value = false
	case p.accept("none") || p.accept("None"):
	case t.kind == nameToken:
		x = expr{kind: nameExpr, name: p.name()}
	case p.accept("("):
		x.kind = tupleExpr
		if !p.accept(")") {
			inner := p.tuple(p.expression)
			p.expect(")")
			return inner
		}
	case p.accept("["):
		x.kind = listExpr
		p.commaList("]", func() { x.args = append(x.args, p.expression()) })
	case p.accept("{"):
		x.kind = dictExpr
		p.commaList("}", func() {
			key := p.expression()
			p.expect(":")
			x.args = append(x.args, key, p.expression())
		})
	default:
		panic(p.unexpected("an expression"))
	}
	return p.node(t.at, x)
}

// literal reads a number, or neighbouring strings as one.
func (p *parser) literal() any {
	value := p.peek().value
	p.next++
	first, isText := value.(string)
	if !isText {
		return value
	}
	joined := []byte(first)
	for {
		more, ok := p.peek().value.(string)
		if !ok {
			return string(joined)
		}
		joined = append(joined, more...)
		p.next++
	}
}
