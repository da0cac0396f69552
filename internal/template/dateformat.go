package template

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ncruces/go-strftime"
)

// strftime is Python's on Linux, with the flags -, _, 0 and ^.
func (m moment) strftime(format string) string {
	var b strings.Builder
	for s := scanner(format); ; fits(b.Len()) {
		b.WriteString(s.until("%"))
		if s.take("%") == 0 {
			return b.String()
		}
		flag := s.take("-_0^:")
		var text string
		switch verb := s.take("aAbBcCdDeFfGghHIjklmMnpPrRsStTuUVwWxXyYzZ%"); {
		case verb == 0 || flag == ':' && verb != 'z':
			panic(failure("the date format %q has an unknown %% directive: write %%%% for the sign itself", format))
		case flag == ':':
			text = m.offset("-07:00")
		case verb == 'z':
			text = m.offset("-0700")
		case verb != 'Z' || m.kind == zoned:
			text = strftime.Format("%"+string(verb), m.t)
		}
		if flag == '^' {
			text = strings.ToUpper(text)
		} else if n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64); err == nil && flag != 0 {
			digits := strconv.FormatUint(n, 10)
			text = repeat(strings.Trim(strings.Replace(string(flag), "_", " ", 1), "-"), len(text)-len(digits)) + digits
		}
		b.WriteString(text)
	}
}

var pendulumToken = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\[[^\[\]]*\]|\\.|Mo|M{1,4}|Do|DDDo|D{1,4}|d{2,4}|do?|eo?|E{1,4}|[wW][owW]?|Qo?|YYYY|YY?|` +
		`gg(ggg?)?|GG(GGG?)?|[aAxX]|hh?|HH?|kk?|mm?|ss?|S{1,9}|zz?|ZZ?|LTS|LT|L{1,4}`)
})

// pendulumLayouts are the tokens that Go has a layout for.
var pendulumLayouts = map[string]string{
	"YYYY": "2006", "Y": "2006", "YY": "06", "MMMM": "January", "MMM": "Jan", "MM": "01", "M": "1",
	"DDDD": "002", "DD": "02", "D": "2", "dddd": "Monday", "ddd": "Mon",
	"HH": "15", "hh": "03", "h": "3", "mm": "04", "m": "4", "ss": "05", "s": "5", "A": "PM",
	"LT": "3:04 PM", "LTS": "3:04:05 PM", "L": "01/02/2006", "LL": "January 2, 2006",
	"LLL": "January 2, 2006 3:04 PM", "LLLL": "Monday, January 2, 2006 3:04 PM",
}

// format is pendulum's, with tokens such as YYYY-MM-DD.
func (m moment) format(format string) string {
	size := 0
	return pendulumToken().ReplaceAllStringFunc(format, func(token string) string {
		text := m.token(token)
		size += len(text)
		fits(size)
		return text
	})
}

func (m moment) token(token string) string {
	if layout, ok := pendulumLayouts[token]; ok {
		return m.t.Format(layout)
	}
	switch token {
	case "Q":
		return strconv.Itoa(m.quarter())
	case "DDD":
		return strconv.Itoa(m.t.YearDay())
	case "Do", "Mo", "Qo", "DDDo", "do":
		return ordinal(m.token(strings.TrimSuffix(token, "o")))
	case "wo", "Wo":
		return ordinal(m.strftime("%-V"))
	case "dd":
		return m.t.Format("Mon")[:2]
	case "d":
		return m.strftime("%w")
	case "E":
		return m.strftime("%u")
	case "H":
		return m.strftime("%-H")
	case "X":
		return m.strftime("%s")
	case "x":
		return strconv.FormatInt(m.t.UnixMilli(), 10)
	case "Z":
		return m.offset("-07:00")
	case "ZZ":
		return m.offset("-0700")
	case "zz":
		return m.strftime("%Z")
	case "z":
		if m.kind != zoned {
			return ""
		}
		return m.t.Location().String()
	}
	switch {
	case token[0] == '[':
		return token[1 : len(token)-1]
	case token[0] == '\\':
		return token[1:]
	case token[0] == 'S' && len(token) <= 6:
		return m.strftime("%f")[:len(token)]
	}
	panic(failure("the date format has the unsupported token %q: put plain letters in [brackets], or use strftime", token))
}

func ordinal(number string) string {
	n, _ := strconv.Atoi(number)
	if n%10 < 1 || n%10 > 3 || n%100/10 == 1 {
		return number + "th"
	}
	return number + []string{"st", "nd", "rd"}[n%10-1]
}

// strptimePatterns says what each directive matches. Like Python's, they let a leading zero be left out.
var strptimePatterns = map[byte]string{
	'Y': `\d{4}`, 'y': `\d\d`, 'm': `1[0-2]|0?[1-9]`, 'd': `3[01]|[12]\d|[0 ]?[1-9]`, 'j': `[0-3]?\d?\d`,
	'H': `2[0-3]|[01]?\d`, 'I': `1[0-2]|0?[1-9]`, 'M': `[0-5]?\d`, 'S': `[0-5]?\d`, 'f': `\d{1,6}`, 'p': `am|pm`,
	'b': `[a-z]{3}`, 'B': `[a-z]{3,9}`, 'a': `mon|tue|wed|thu|fri|sat|sun`, 'A': `(?:mon|tues|wednes|thurs|fri|satur|sun)day`,
	'z': `z|[+-]\d\d:?[0-5]\d`, 'Z': `utc|gmt`,
}

func (e *evaluator) strptime(text, format string) moment {
	e.spend(100 + 20*len(format) + len(text))
	var verbs []byte
	var pattern strings.Builder
	for s := scanner(strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%T", "%H:%M:%S").Replace(format)); ; {
		pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(s.until("%")), " ", `\s+`))
		if s.take("%") == 0 {
			break
		}
		if s.take("%") != 0 {
			pattern.WriteByte('%')
			continue
		}
		verb := s.take("YymdjHIMSfpbBaAzZ")
		if verb == 0 {
			panic(failure("the date format %q has a %% directive that cannot be read: use those of YymdjHIMSfpbBaAzZ", format))
		}
		verbs = append(verbs, verb)
		pattern.WriteString("(" + strptimePatterns[verb] + ")")
	}
	groups := must(regexp.Compile("(?i)^" + pattern.String() + "$")).FindStringSubmatch(text)
	if groups == nil {
		panic(failure("the date %q does not match the format %q", text, format))
	}
	parts := map[byte]string{}
	for i, verb := range verbs {
		parts[verb] = strings.TrimSpace(groups[i+1])
	}
	return assemble(parts)
}

// assemble makes a datetime of what strptime matched, by directive.
func assemble(parts map[byte]string) moment {
	number := func(verb byte, fallback int) int {
		if n, err := strconv.Atoi(parts[verb]); err == nil {
			return n
		}
		return fallback
	}
	c := clock{number('Y', 1900), number('m', 1), number('d', 1), number('H', 0), number('M', 0), number('S', 0)}
	c[6], _ = strconv.Atoi((parts['f'] + "000000")[:6])
	if year := number('y', -1); year >= 0 {
		c[0] = 1969 + (year+31)%100
	}
	if hour := number('I', -1); hour >= 0 {
		c[3] = hour % 12
		if strings.EqualFold(parts['p'], "pm") {
			c[3] += 12
		}
	}
	for verb, layout := range map[byte]string{'b': "Jan", 'B': "January"} {
		if name := parts[verb]; name != "" {
			c[1] = int(must(time.Parse(layout, name)).Month())
		}
	}
	if day := number('j', -1); day >= 0 {
		copy(c[:], []int{c[0], 1, 1})
		c = clockOf(c.utc().AddDate(0, 0, day-1))
	}
	m := moment{kind: naive}.at(c.checked())
	if offset := strings.ReplaceAll(parts['z'], ":", ""); offset != "" {
		return m.relabelled(fixedZone(must(time.Parse("Z0700", strings.ToUpper(offset)))))
	}
	return m
}

// fixedZone returns a zone that always has t's offset.
func fixedZone(t time.Time) *time.Location {
	if _, offset := t.Zone(); offset != 0 {
		return time.FixedZone("UTC"+t.Format("-07:00"), offset)
	}
	return time.UTC
}

// parseISO reads a date, or a date and time, in ISO 8601.
func (e *evaluator) parseISO(text string) moment {
	e.spend(100)
	for _, date := range []string{time.DateOnly, "20060102"} {
		for _, timeOfDay := range []string{"", "T15:04:05", "T15:04", "T150405", "T15"} {
			for _, zone := range []string{"", "Z07:00", "Z0700", "Z07"} {
				t, err := time.Parse(date+timeOfDay+zone, strings.Replace(text, " ", "T", 1))
				if err != nil {
					continue
				}
				t = t.Truncate(time.Microsecond)
				if zone == "" {
					return moment{kind: naive}.at(t)
				}
				return moment{}.at(t.In(fixedZone(t)))
			}
		}
	}
	panic(failure("%q is not a date in ISO 8601: macros.datetime.strptime reads other forms", text))
}
