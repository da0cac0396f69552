package template

import "slices"

type evaluator struct {
	cursor
	scope Scope
	lib   *library
	frame *frame
	out   []piece

	adopted map[attribute]any // what the Scope and its Objects have already given
	steps   int
	depth   int
	printed int
}

type attribute struct {
	owner *Object // nil for the Scope
	name  string
}

// frame holds the names set in a loop's turn, a macro, a block or the template itself.
type frame struct {
	names map[string]any
	outer *frame
}

func (f *frame) set(name string, v any) {
	if f.names == nil {
		f.names = map[string]any{}
	}
	f.names[name] = v
}

func (f *frame) find(name string) (any, bool) {
	for ; f != nil; f = f.outer {
		if v, ok := f.names[name]; ok {
			return v, true
		}
	}
	return nil, false
}

func newEvaluator(scope Scope) *evaluator {
	return &evaluator{scope: scope, lib: sharedLibrary(), frame: &frame{}, adopted: map[attribute]any{}}
}

// spend counts work and memory against MaxSteps.
func (e *evaluator) spend(steps int) {
	e.steps += steps
	if steps > MaxSteps || e.steps > MaxSteps {
		panic(failure("the template takes more than %d steps: do this work in a task", MaxSteps))
	}
}

// fits refuses to build text of this size if it is too long.
func fits(size int) {
	if size > MaxOutputBytes {
		panic(failure("the template makes more than %d MiB of text", MaxOutputBytes>>20))
	}
}

// made accounts for new text.
func (e *evaluator) made(s string) string {
	fits(len(s))
	e.spend(len(s) / bytesPerStep)
	return s
}

// read accounts for going through v, if it is text.
func (e *evaluator) read(v any) {
	if s, ok := v.(string); ok {
		e.spend(len(s) / 8)
	}
}

func (e *evaluator) enter() {
	e.spend(1)
	e.depth++
	if e.depth > maxEvalDepth {
		panic(failure("the template goes more than %d levels deep: does a macro call itself, or a list hold itself?", maxEvalDepth))
	}
}

func (e *evaluator) leave() { e.depth-- }

func (e *evaluator) emit(p piece) {
	e.spend(4)
	e.printed += len(p.text)
	fits(e.printed)
	e.out = append(e.out, p)
}

func (e *evaluator) run(body []*stmt) {
	e.enter()
	for _, s := range body {
		switch s.kind {
		case textStmt:
			e.emit(piece{text: s.text})
		case printStmt:
			e.print(s.x)
		case doStmt:
			e.eval(s.x)
		case ifStmt:
			if truthy(e.eval(s.x)) {
				e.run(s.body)
			} else {
				e.run(s.otherwise)
			}
		case forStmt:
			e.runLoop(s)
		case setStmt:
			e.assign(s.target, e.loose(s.x))
		case withStmt:
			e.within(e.frame, func() { e.run(s.body) })
		case macroStmt:
			e.frame.set(s.text, &macro{stmt: s, frame: e.frame})
		}
	}
	e.leave()
}

func (e *evaluator) within(outer *frame, do func()) {
	saved := e.frame
	e.frame = &frame{outer: outer}
	do()
	e.frame = saved
}

// capture returns what do prints.
func (e *evaluator) capture(outer *frame, do func()) code {
	saved, printed := e.out, e.printed
	e.out = nil
	e.within(outer, do)
	captured := e.out
	e.out, e.printed = saved, printed
	return captured
}

func (e *evaluator) print(x *expr) {
	switch v := e.loose(x).(type) {
	case code:
		for _, p := range v {
			e.emit(p)
		}
	case *undefined:
		e.settle(v)
	default:
		e.emit(piece{text: e.str(e.settle(v)), from: x, value: v})
	}
}

func (e *evaluator) assign(target *expr, v any) {
	switch target.kind {
	case nameExpr:
		e.frame.set(target.name, v)
	case attrExpr:
		ns, ok := e.eval(target.x).(namespace)
		if !ok {
			panic(failure("cannot set %s: only a namespace() has attributes that can be set", target.text))
		}
		e.put(ns.dict, target.name, e.settle(v))
	default:
		items := e.items(e.settle(v))
		if len(items) != len(target.args) {
			panic(failure("cannot unpack %d values into %s", len(items), target.text))
		}
		for i, item := range items {
			e.assign(target.args[i], item)
		}
	}
}

// loop is what a for block reads as loop.
type loop struct {
	items []any
	index int
	last  *list // what changed() was last given
}

func (e *evaluator) runLoop(s *stmt) {
	state := &loop{items: slices.Clone(e.items(e.eval(s.x)))}
	if s.filter != nil {
		e.within(e.frame, func() {
			state.items = slices.DeleteFunc(state.items, func(item any) bool {
				e.assign(s.target, item)
				return !truthy(e.eval(s.filter))
			})
		})
	}
	e.within(e.frame, func() {
		for i, item := range state.items {
			clear(e.frame.names)
			state.index = i
			e.frame.set("loop", state)
			e.assign(s.target, item)
			e.run(s.body)
		}
		if len(state.items) == 0 {
			e.run(s.otherwise)
		}
	})
}

// eval returns the value of x, which must be defined.
func (e *evaluator) eval(x *expr) any { return e.settle(e.loose(x)) }

// loose is eval, but its result may be undefined or marked text.
func (e *evaluator) loose(x *expr) any {
	e.enter()
	e.at = x.at
	v := e.compute(x)
	if u, ok := v.(*undefined); ok && u.what == "" {
		u.what = x.text
	}
	e.leave()
	return v
}

func (e *evaluator) compute(x *expr) any {
	switch x.kind {
	case literalExpr:
		return x.value
	case nameExpr:
		return e.lookup(x.name)
	case listExpr:
		return &list{items: mapItems(x.args, e.eval)}
	case tupleExpr:
		return newTuple(mapItems(x.args, e.eval)...)
	case dictExpr:
		d := &dict{}
		for pair := range slices.Chunk(x.args, 2) {
			e.put(d, e.eval(pair[0]), e.eval(pair[1]))
		}
		return d
	case attrExpr:
		return e.member(e.eval(x.x), x.name)
	case indexExpr:
		return e.member(e.eval(x.x), e.eval(x.args[0]))
	case sliceExpr:
		return e.slice(e.eval(x.x), mapItems(x.args, func(bound *expr) any {
			if bound == nil {
				return nil
			}
			return e.eval(bound)
		}))
	case callExpr:
		return e.call(x)
	case filterExpr:
		return e.apply("filter", e.lib.filters, x.name, e.loose(x.x), e.arguments(x))
	case testExpr:
		return e.apply("test", e.lib.tests, x.name, e.loose(x.x), e.arguments(x))
	case unaryExpr:
		return e.unary(x.name, e.eval(x.x))
	case binaryExpr:
		left := e.eval(x.x)
		if x.name != "and" && x.name != "or" {
			return e.binary(x.name, left, e.eval(x.args[0]))
		}
		if truthy(left) == (x.name == "or") {
			return left
		}
		return e.loose(x.args[0])
	case compareExpr:
		left := e.eval(x.x)
		for i, op := range x.labels {
			right := e.eval(x.args[i])
			if !e.holds(op, left, right) {
				return false
			}
			left = right
		}
		return true
	case choiceExpr:
		if truthy(e.eval(x.x)) {
			return e.loose(x.args[0])
		}
		if x.args[1] == nil {
			return &undefined{blank: true}
		}
		return e.loose(x.args[1])
	default:
		return e.settle(e.capture(e.frame, func() { e.run(x.body) }))
	}
}

func (e *evaluator) lookup(name string) any {
	if v, ok := e.frame.find(name); ok {
		return v
	}
	if v, ok := e.fetch(nil, name); ok {
		return v
	}
	if slices.Contains(globals, name) {
		return global(name)
	}
	return &undefined{}
}

// fetch asks an Object, or the Scope, once for each name.
func (e *evaluator) fetch(owner *Object, name string) (v any, found bool) {
	key := attribute{owner, name}
	v, found = e.adopted[key]
	if found {
		return v, true
	}
	if owner == nil {
		v, found = e.scope.Lookup(name)
	} else if owner.Get != nil {
		var err error
		v, found, err = owner.Get(name)
		must(v, err)
	}
	if found {
		v = e.adopt(v)
		e.adopted[key] = v
	}
	return v, found
}
