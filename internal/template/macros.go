package template

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/google/uuid"
)

// globals are the names that every template has, whatever its Scope.
var globals = []string{"macros", "range", "dict", "namespace"}

// callable makes a function of a module.
func callable(params string, call func(e *evaluator, a *args) any) function {
	return define(params, func(e *evaluator, _ any, a *args) any { return call(e, a) })
}

// modules returns the members of the globals and of everything under macros, by dotted path.
func modules() map[string]table {
	all := map[string]table{
		"macros":                 airflowMacros(),
		"macros.datetime":        datetimeModule(),
		"macros.json":            jsonModule(),
		"macros.uuid":            uuidModule(),
		"macros.time":            {"time": callable("", func(e *evaluator, _ *args) any { return float64(e.now().t.UnixMicro()) / microsPerSecond })},
		"macros.dateutil":        {},
		"macros.dateutil.parser": {"parse": callable("timestr", parseArgument), "isoparse": callable("dt_str", parseArgument)},
		"macros.dateutil.tz": {
			"UTC":   constant(time.UTC),
			"tzutc": callable("", func(*evaluator, *args) any { return time.UTC }),
			"gettz": callable("name", func(_ *evaluator, a *args) any {
				a.str(0)
				return zoneArgument(a, 0)
			}),
		},
		"macros.dateutil.relativedelta": relativeDeltaModule(),
	}
	for _, path := range mapKeys(all) {
		if i := strings.LastIndexByte(path, '.'); i >= 0 {
			all[path[:i]][path[i+1:]] = constant(module(path))
		}
	}
	maps.Copy(all, map[string]table{
		"range()":     {"()": callable("start stop? step?", newRange)},
		"dict()":      {"()": callable("entries? **", func(e *evaluator, a *args) any { return e.filled(&dict{}, a) })},
		"namespace()": {"()": callable("entries? **", func(e *evaluator, a *args) any { return namespace{e.filled(&dict{}, a)} })},
		"timezone":    {"name": property((*time.Location).String)},
		"UUID":        {"hex": property(func(id uuid.UUID) string { return strings.ReplaceAll(id.String(), "-", "") })},
		"weekday": {"()": define("n", func(_ *evaluator, w weekday, a *args) any {
			w.n = a.int(0)
			if w.n == 0 || w.n < -1e6 || w.n > 1e6 {
				panic(failure("a weekday counts from 1, or backwards from -1"))
			}
			return w
		})},
	})
	return all
}

// global returns the value of one of the globals. A function's path ends in (), which keeps it apart from the type that it makes.
func global(name string) module {
	if name == "macros" {
		return module(name)
	}
	return module(name + "()")
}

func newRange(e *evaluator, a *args) any {
	start, stop, step := 0, a.int(0), a.intOr(2, 1)
	if a.given(1) {
		start, stop = stop, a.int(1)
	}
	if step == 0 {
		panic(failure("the step of a range cannot be 0"))
	}
	l := &list{kind: "range", form: fmt.Sprintf("range(%d, %d)", start, stop)}
	if step != 1 {
		l.form = fmt.Sprintf("range(%d, %d, %d)", start, stop, step)
	}
	for n := start; step > 0 && n < stop || step < 0 && n > stop; n = addInts(n, step) {
		if len(l.items) == MaxRange {
			panic(failure("a range has more than %d numbers", MaxRange))
		}
		l.items = append(l.items, n)
	}
	e.spend(len(l.items))
	return l
}

func airflowMacros() table {
	return table{
		"ds_add": callable("ds days", func(e *evaluator, a *args) any {
			if !a.flag(1) {
				return e.str(a.values[0])
			}
			return e.strptime(e.str(a.values[0]), "%Y-%m-%d").later(microsOf(a, 1, microsPerDay)).t.Format(time.DateOnly)
		}),
		"ds_format": callable("ds input_format output_format", func(e *evaluator, a *args) any {
			return e.strptime(e.str(a.values[0]), a.str(1)).strftime(a.str(2))
		}),
		"datetime_diff_for_humans": callable("dt since?", func(e *evaluator, a *args) any {
			inUTC := func(m moment) moment { return m.in(m.t.Location()) }
			m := inUTC(momentArgument(a, 0))
			return humanize(m, inUTC(e.otherOrNow(m, a, 1)), !a.has(1), false)
		}),
		"timedelta": callable("days? seconds? microseconds? milliseconds? minutes? hours? weeks?", func(_ *evaluator, a *args) any {
			return duration{micros: microsOf(a, 0, microsPerDay, microsPerSecond, 1, 1000, microsPerMinute, microsPerHour, 7*microsPerDay)}
		}),
		"random": callable("", func(*evaluator, *args) any { return rand.Float64() }),
	}
}

func parseArgument(e *evaluator, a *args) any { return e.parseISO(a.str(0)) }

func datetimeModule() table {
	// seenFrom shows an instant in the zone of an argument. With none it is naive, and in UTC on every machine.
	seenFrom := func(m moment, a *args, i int) moment {
		if i < len(a.values) && a.has(i) {
			return m.in(zoneArgument(a, i))
		}
		return m.relabelled(nil)
	}
	now := func(e *evaluator, a *args) any { return seenFrom(e.now(), a, 0) }
	fromTimestamp := func(_ *evaluator, a *args) any {
		micros := truncate(math.RoundToEven(a.number(0) * microsPerSecond))
		return seenFrom(moment{}.at(time.UnixMicro(int64(micros)).UTC()), a, 1)
	}
	return table{
		"()": callable("year month day hour? minute? second? microsecond? tzinfo?", func(_ *evaluator, a *args) any {
			return moment{}.at(clock{}.overridden(a).checked()).relabelled(zoneArgument(a, 7))
		}),
		"now":              callable("tz?", now),
		"utcnow":           callable("", now),
		"today":            callable("", now),
		"fromtimestamp":    callable("timestamp tz?", fromTimestamp),
		"utcfromtimestamp": callable("timestamp", fromTimestamp),
		"fromisoformat":    callable("date_string", parseArgument),
		"strptime":         callable("date_string format", func(e *evaluator, a *args) any { return e.strptime(a.str(0), a.str(1)) }),
		"strftime":         callable("date format", func(_ *evaluator, a *args) any { return momentArgument(a, 0).strftime(a.str(1)) }),
		"combine": callable("date time", func(_ *evaluator, a *args) any {
			c, timeOfDay := clockOf(momentArgument(a, 0).t), clockOf(momentArgument(a, 1).t)
			copy(c[3:], timeOfDay[3:])
			return moment{t: c.utc(), kind: naive}
		}),
	}
}

func relativeDeltaModule() table {
	t := table{"relativedelta": define(shiftParams+" "+clockParams+" weekday?", newRelativeDelta)}
	for day, name := range []string{"MO", "TU", "WE", "TH", "FR", "SA", "SU"} {
		t[name] = constant(weekday{day, 1})
	}
	return t
}

func jsonModule() table {
	return table{
		"loads": callable("s", func(e *evaluator, a *args) any { return e.fromJSON(a.str(0), false) }),
		"dumps": callable("obj indent? sort_keys? ensure_ascii? separators?", func(e *evaluator, a *args) any {
			style := pythonJSON.indented(a, 1)
			style.sorted, style.ascii = a.flag(2), truthy(a.or(3, true))
			if a.has(4) {
				separators := e.bind("separators", []string{"item", "key"}, given{positional: e.items(a.values[4])})
				style.comma, style.colon = separators.str(0), separators.str(1)
			}
			return e.toJSON(a.values[0], style)
		}),
	}
}

func uuidModule() table {
	hashed := func(hash func(uuid.UUID, []byte) uuid.UUID) function {
		return callable("namespace name", func(e *evaluator, a *args) any {
			return hash(must(uuid.Parse(e.str(a.values[0]))), []byte(e.made(a.str(1))))
		})
	}
	return table{
		"UUID":           callable("hex", func(_ *evaluator, a *args) any { return must(uuid.Parse(a.str(0))) }),
		"uuid1":          callable("", func(*evaluator, *args) any { return must(uuid.NewUUID()) }),
		"uuid3":          hashed(uuid.NewMD5),
		"uuid4":          callable("", func(*evaluator, *args) any { return must(uuid.NewRandom()) }),
		"uuid5":          hashed(uuid.NewSHA1),
		"NAMESPACE_DNS":  constant(uuid.NameSpaceDNS),
		"NAMESPACE_URL":  constant(uuid.NameSpaceURL),
		"NAMESPACE_OID":  constant(uuid.NameSpaceOID),
		"NAMESPACE_X500": constant(uuid.NameSpaceX500),
	}
}
