package template

import (
	"maps"
	"slices"
)

// Read is a place where a template reads a key or another task's XCom by a name that is written out.
type Read struct {
	Name string
	Line int // as in Error
}

// Inputs is what a template would miss if it were not there.
type Inputs struct {
	Names        []string // of the context, sorted
	Params, Item []Read   // the keys that it reads with no test or default
	Tasks        []Read   // those of its own DAG that it pulls XComs from
}

// Reads returns the Inputs of a template. Unlike Check, it passes over names that it does not know.
func Reads(source string) (in Inputs, err error) {
	c := newChecker()
	defer c.catch(&err)
	body := parseTemplate(&c.cursor, source)
	c.block(body)
	in = Inputs{Names: slices.Sorted(maps.Keys(c.used)), Params: c.keysRead(body, "params"), Item: c.keysRead(body, "item")}
	eachExpr(body, func(x *expr) {
		if x.kind == callExpr && x.x.kind == attrExpr {
			for _, task := range pulledTasks(x) {
				in.Tasks = append(in.Tasks, c.read(task, x))
			}
		}
	})
	return in, nil
}

func (c *checker) read(name string, x *expr) Read {
	return Read{name, (&cursor{c.source, x.at}).line()}
}

// keysRead lists the keys of one mapping of the context that are read with no test or default.
func (c *checker) keysRead(body []*stmt, mapping string) (keys []Read) {
	isMapping := func(x *expr) bool { return c.context[x] && x.name == mapping }
	keyOf := func(x *expr) (string, bool) {
		switch {
		case x.kind != attrExpr && x.kind != indexExpr, !isMapping(x.x):
			return "", false
		case x.kind == attrExpr:
			return x.name, true
		}
		name, ok := x.args[0].value.(string)
		return name, ok
	}
	tested, methods, mappingTested := map[string]bool{}, map[*expr]bool{}, false
	eachExpr(body, func(x *expr) {
		if x.kind == callExpr && x.x.kind == attrExpr {
			methods[x.x] = true
		}
		var guard any
		switch {
		case testsPresence(x):
			guard, _ = keyOf(x.x)
			mappingTested = mappingTested || isMapping(x.x)
		case x.kind == compareExpr && isMapping(x.args[0]): // 'name' in params
			guard = x.x.value
		case x.kind == callExpr && isMapping(x.x.x) && len(x.args) > 0: // params.get('name')
			guard = x.args[0].value
		}
		if name, ok := guard.(string); ok {
			tested[name] = true
		}
		if name, ok := keyOf(x); ok && !methods[x] {
			keys = append(keys, c.read(name, x))
		}
	})
	return slices.DeleteFunc(keys, func(r Read) bool { return mappingTested || tested[r.Name] })
}

// pulledTasks returns the tasks that a call of xcom_pull names, unless it names a DAG too.
func pulledTasks(call *expr) (tasks []string) {
	if call.x.name != "xcom_pull" {
		return nil
	}
	for i, arg := range call.args {
		switch label := call.labels[i]; {
		case label == "dag_id" || label == "" && i == 1 || label == "*" || label == "**":
			return nil
		case label != "task_ids" && (label != "" || i != 0):
			continue
		}
		named := []*expr{arg}
		if arg.kind == listExpr || arg.kind == tupleExpr {
			named = arg.args
		}
		for _, x := range named {
			if task, ok := x.value.(string); ok {
				tasks = append(tasks, task)
			}
		}
	}
	return tasks
}

// Outline returns the text of a template with a value in place of each expression, and with one pass through each block: the
// first branch of an if, and one turn of a loop. It reports false if the template can print code that is not in its text.
func Outline(source, value string) (text string, ok bool, err error) {
	var c cursor
	defer c.catch(&err)
	body := parseTemplate(&c, source)
	var pieces []piece
	ok = true
	var walk func(body []*stmt)
	walk = func(body []*stmt) {
		for _, s := range body {
			switch s.kind {
			case textStmt:
				pieces = append(pieces, piece{text: s.text})
			case printStmt:
				pieces = append(pieces, piece{text: value})
			case macroStmt:
				ok = false
			default:
				walk(s.body)
			}
		}
	}
	walk(body)
	eachExpr(body, func(x *expr) { ok = ok && x.kind != blockExpr && (x.kind != filterExpr || x.name != "raw") })
	return joinPieces(pieces), ok, nil
}
