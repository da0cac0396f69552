package template

import (
	"slices"
	"strings"
)

// Mode says what a template's output is, and so how a value is printed into it.
type Mode int

// The modes.
const (
	Text Mode = iota
	Bash
	SQL
	URL
	Header
)

// Check reports what is wrong with a template, and returns the context names that it uses, sorted.
// A template that reads the logical date as yesterday_ds, dag_run.logical_date or the like uses logical_date too.
func Check(source string, mode Mode) (names []string, err error) {
	if !HasMarkers(source) {
		return nil, nil
	}
	c := newChecker()
	defer c.catch(&err)
	body := parseTemplate(&c.cursor, source)
	c.block(body)
	if pieces, ok := c.outline(body); ok && mode == Bash {
		if _, _, err := (&Output{cursor: c.cursor, pieces: pieces}).Bash(); err != nil {
			return nil, err
		}
	}
	return c.names(), nil
}

// CheckExpression is Check for the bare expression of an HTTP check, which also sees response.
func CheckExpression(source string) (names []string, err error) {
	c := newChecker()
	defer c.catch(&err)
	c.frame.set("response", "response")
	c.expr(parseExpression(&c.cursor, source))
	return c.names(), nil
}

// checker walks a template without running it. Its frames hold shapes, as in contextShapes, in place of values.
type checker struct {
	*evaluator
	used    map[string]bool
	unknown []*expr         // names that nothing had set where they were read
	excused map[string]bool // names that the template tests for being defined
	awaited map[string]bool // names that a macro reads, which may be set after it and before it is called
	context map[*expr]bool  // the places where it reads a name of the context
	macros  int             // how many macro bodies enclose this place
}

func newChecker() *checker {
	return &checker{evaluator: newEvaluator(Scope{}), used: map[string]bool{}, excused: map[string]bool{}, awaited: map[string]bool{}, context: map[*expr]bool{}}
}

func (c *checker) names() []string {
	for _, x := range c.unknown {
		if _, set := c.frame.find(x.name); !c.excused[x.name] && (!set || !c.awaited[x.name]) {
			c.at = x.at
			known := slices.Concat(mapKeys(contextShapes), globals, mapKeys(c.frame.names))
			panic(failure("unknown name %q%s", x.name, didYouMean(x.name, known)))
		}
	}
	return mapKeys(c.used)
}

// outline returns the output of a template whose text does not depend on its values, with 1 for each.
func (c *checker) outline(body []*stmt) (pieces []piece, ok bool) {
	for _, s := range body {
		switch {
		case s.kind == textStmt:
			pieces = append(pieces, piece{text: s.text})
		case s.kind == printStmt && !mayBeCode(s.x):
			pieces = append(pieces, piece{text: "1", from: s.x})
		default:
			return nil, false
		}
	}
	return pieces, true
}

func mayBeCode(x *expr) bool {
	return x != nil && (x.kind == filterExpr && x.name == "raw" || x.kind == choiceExpr && x.args[1] == nil ||
		mayBeCode(x.x) || slices.ContainsFunc(x.args, mayBeCode))
}

func (c *checker) block(body []*stmt) {
	for _, s := range body {
		c.expr(s.x)
		switch s.kind {
		case ifStmt:
			c.block(s.body)
			c.block(s.otherwise)
		case setStmt:
			c.declare(s.target)
		case forStmt:
			c.within(c.frame, func() {
				c.declare(s.target)
				c.expr(s.filter)
				c.frame.set("loop", "loop")
				c.block(s.body)
			})
			c.scoped(s.otherwise)
		case withStmt:
			c.scoped(s.body)
		case macroStmt:
			c.frame.set(s.text, "")
			c.macros++
			c.within(c.frame, func() {
				for _, p := range s.params {
					c.expr(p.fallback)
					c.frame.set(p.name, "")
				}
				c.block(s.body)
			})
			c.macros--
		}
	}
}

func (c *checker) scoped(body []*stmt) { c.within(c.frame, func() { c.block(body) }) }

func (c *checker) declare(target *expr) {
	switch target.kind {
	case nameExpr:
		c.frame.set(target.name, "")
	case attrExpr:
		c.expr(target.x)
	default:
		for _, part := range target.args {
			c.declare(part)
		}
	}
}

// expr checks x and returns its shape.
func (c *checker) expr(x *expr) string {
	if x == nil {
		return ""
	}
	for _, arg := range x.args {
		c.expr(arg)
	}
	if x.kind == callExpr && x.x.kind == attrExpr {
		c.member(x.x, x)
		return ""
	}
	if x.kind == attrExpr {
		return c.member(x, nil)
	}
	shape := c.expr(x.x)
	c.at = x.at
	switch x.kind {
	case nameExpr:
		return c.name(x)
	case blockExpr:
		c.scoped(x.body)
	case callExpr:
		if f, ok := c.lib.members[shape]["()"]; ok {
			c.signature(x.x.text, f.params, x)
		} else if shape != "" {
			panic(failure("%s cannot be called", x.x.text))
		}
	case filterExpr:
		c.applied(x, c.lib.filters.find("filter", x.name))
		c.namedByArgument(x)
	case testExpr:
		c.applied(x, c.lib.tests.find("test", x.name))
	}
	return ""
}

func (c *checker) applied(x *expr, f function) {
	c.signature(x.name, f.params, x)
	if x.x.kind == nameExpr && testsPresence(x) {
		c.excused[x.x.name] = true
	}
}

// testsPresence reports whether x is a filter or a test whose subject may be undefined.
func testsPresence(x *expr) bool {
	return (x.kind == filterExpr || x.kind == testExpr) && slices.Contains([]string{"default", "d", "defined", "undefined"}, x.name)
}

// namedByArgument checks the filter or test that map, select and their kin are given by name.
func (c *checker) namedByArgument(x *expr) {
	what, t, i := "test", c.lib.tests, 0
	switch x.name {
	case "map":
		what, t = "filter", c.lib.filters
	case "selectattr", "rejectattr":
		i = 1
	case "select", "reject":
	default:
		return
	}
	if i < len(x.args) && x.labels[i] == "" {
		if name, ok := x.args[i].value.(string); ok {
			t.find(what, name)
		}
	}
}

// signature checks a call's arguments against the parameters, unless some are spread.
func (c *checker) signature(name string, params []string, call *expr) {
	var g given
	for _, label := range call.labels {
		switch label {
		case "*", "**":
			return
		case "":
			g.positional = append(g.positional, nil)
		default:
			c.put(&g.keywords, label, nil)
		}
	}
	c.bind(name, params, g)
}

func (c *checker) name(x *expr) string {
	if shape, ok := c.frame.find(x.name); ok {
		// It may be set on one branch only, and else be the context's.
		if _, shadows := contextShapes[x.name]; shadows {
			c.used[x.name] = true
		}
		return shape.(string)
	}
	if shape, ok := contextShapes[x.name]; ok {
		c.used[x.name] = true
		c.noteDate(x.name)
		c.context[x] = true
		return shape
	}
	if slices.Contains(globals, x.name) {
		if x.name == "macros" {
			c.used[x.name] = true
		}
		return string(global(x.name))
	}
	if advice := replacement(x.name); advice != "" {
		panic(failure("%s is not available: %s", x.name, advice))
	}
	c.unknown = append(c.unknown, x)
	if c.macros > 0 {
		c.awaited[x.name] = true
	}
	return ""
}

// noteDate counts the other ways to read the logical date as uses of logical_date.
func (c *checker) noteDate(name string) {
	if name == "logical_date" || name == "execution_date" || strings.Contains(name, "_ds") {
		c.used["logical_date"] = true
	}
}

// member checks the attribute x, which is the callee of call if that is not nil, and returns its shape.
func (c *checker) member(x, call *expr) string {
	owner := c.expr(x.x)
	c.at = x.at
	members, typed := c.lib.members[owner]
	f, found := members[x.name]
	known := members.names
	if listed, isObject := objectMembers[owner]; isObject {
		c.noteDate(x.name)
		fields := strings.Fields(listed)
		f.property = slices.Contains(fields, x.name)
		typed, found, f.params = true, f.property || slices.Contains(fields, x.name+"()"), []string{"*", "**"}
		known = func() []string { return strings.Fields(strings.ReplaceAll(listed, "()", "")) }
	}
	path := owner + "." + x.name
	inner, isModule := c.lib.members[path]
	switch {
	case !typed:
		if call != nil {
			c.anyMethod(x.name)
		}
	case !found:
		panic(failure("%s has no attribute or method %q%s", x.x.text, x.name, didYouMean(x.name, known())))
	case call == nil && isModule:
		return path
	case call == nil && !f.property:
		panic(failure("%s is a method: call it, as in %s()", x.text, x.text))
	case call == nil:
	case isModule:
		c.signature(x.name, inner.find("function", "()").params, call)
	case !f.property:
		c.signature(x.name, f.params, call)
	case !strings.HasPrefix(owner, "macros"):
		panic(failure("%s is an attribute and not a method: leave out the ()", x.text))
	}
	return ""
}

// anyMethod checks that some value has a method of this name.
func (c *checker) anyMethod(name string) {
	known := []string{"xcom_pull", "json", "get_uri"}
	for _, members := range c.lib.members {
		if _, ok := members[name]; ok {
			return
		}
	}
	if slices.Contains(known, name) {
		return
	}
	for _, kind := range mapKeys(c.lib.members) {
		known = append(known, c.lib.members[kind].names()...)
	}
	panic(failure("unknown method %q%s", name, didYouMean(name, known)))
}
