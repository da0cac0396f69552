package airflowdb

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-dev/freshet/internal/jsontext"
)

// Airflow 2 pickles a run's conf. This reads the plain data of pickle's protocols 2 to 5, and runs nothing.

const (
	pickleStart    = 0x80
	maxPickleDepth = 60
)

var (
	errPickle      = errors.New("it holds a Python value that JSON has no form for")
	errPickleLarge = errors.New("it is too large, or nested too deeply")
)

// pickled is a value: the JSON of a scalar, the items of a list, or the keys and values of a dict in turn.
type pickled struct {
	scalar string
	isDict bool
	items  []*pickled
}

type unpickler struct {
	rest  []byte
	stack []*pickled
	marks []int
	memo  map[uint64]*pickled
	bad   bool
}

// unpickle returns a pickle as JSON of at most limit bytes.
func unpickle(data []byte, limit int) (json.RawMessage, error) {
	u := &unpickler{rest: data, memo: map[uint64]*pickled{}}
	if len(data) > 2*limit {
		return nil, errPickleLarge
	}
	for !u.bad {
		if code := byte(u.number(1)); code != '.' {
			u.apply(code)
		} else if len(u.stack) == 1 {
			return u.stack[0].appendJSON(nil, 0, limit)
		} else {
			break
		}
	}
	return nil, errPickle
}

func (u *unpickler) take(count uint64) []byte {
	if count > uint64(len(u.rest)) {
		u.bad = true
		return nil
	}
	taken := u.rest[:count]
	u.rest = u.rest[count:]
	return taken
}

// number reads a little-endian number of some bytes.
func (u *unpickler) number(size uint64) uint64 {
	var padded [8]byte
	copy(padded[:], u.take(size))
	return binary.LittleEndian.Uint64(padded[:])
}

func (u *unpickler) push(value *pickled) {
	u.stack, u.bad = append(u.stack, value), u.bad || value == nil
}

func (u *unpickler) pushScalar(text string) { u.push(&pickled{scalar: text}) }

func (u *unpickler) pop(count int) []*pickled {
	if count < 0 || count > len(u.stack) {
		u.bad = true
		return nil
	}
	popped := slices.Clone(u.stack[len(u.stack)-count:])
	u.stack = u.stack[:len(u.stack)-count]
	return popped
}

func (u *unpickler) popToMark() []*pickled {
	if len(u.marks) == 0 {
		return u.pop(-1)
	}
	mark := u.marks[len(u.marks)-1]
	u.marks = u.marks[:len(u.marks)-1]
	return u.pop(len(u.stack) - mark)
}

func (u *unpickler) top() *pickled {
	if len(u.stack) == 0 {
		u.bad = true
		return &pickled{}
	}
	return u.stack[len(u.stack)-1]
}

func (u *unpickler) extend(items []*pickled) {
	container := u.top()
	container.items = append(container.items, items...)
}

// apply carries out one opcode. The comments give their names in Python's pickletools.
func (u *unpickler) apply(code byte) {
	text := func(size uint64) { u.pushScalar(string(jsontext.Must(string(u.take(u.number(size)))))) }
	switch code {
	case pickleStart: // PROTO
		u.take(1)
	case 0x95: // FRAME
		u.take(8)
	case 'N': // NONE
		u.pushScalar("null")
	case 0x88, 0x89: // NEWTRUE, NEWFALSE
		u.pushScalar(strconv.FormatBool(code == 0x88))
	case 'K': // BININT1
		u.pushScalar(strconv.FormatUint(u.number(1), 10))
	case 'M': // BININT2
		u.pushScalar(strconv.FormatUint(u.number(2), 10))
	case 'J': // BININT
		u.pushScalar(strconv.Itoa(int(int32(u.number(4)))))
	case 0x8a: // LONG1
		u.pushScalar(signed(u.take(u.number(1))))
	case 'G': // BINFLOAT
		u.pushFloat(math.Float64frombits(bits.ReverseBytes64(u.number(8))))
	case 0x8c: // SHORT_BINUNICODE
		text(1)
	case 'X': // BINUNICODE
		text(4)
	case ']', ')', '}': // EMPTY_LIST, EMPTY_TUPLE, EMPTY_DICT
		u.push(&pickled{isDict: code == '}'})
	case '(': // MARK
		u.marks = append(u.marks, len(u.stack))
	case 't': // TUPLE
		u.push(&pickled{items: u.popToMark()})
	case 0x85, 0x86, 0x87: // TUPLE1 to TUPLE3
		u.push(&pickled{items: u.pop(int(code - 0x84))})
	case 'a': // APPEND
		u.extend(u.pop(1))
	case 's': // SETITEM
		u.extend(u.pop(2))
	case 'e', 'u': // APPENDS, SETITEMS
		u.extend(u.popToMark())
	case 0x94: // MEMOIZE
		u.memo[uint64(len(u.memo))] = u.top()
	case 'q': // BINPUT
		u.memo[u.number(1)] = u.top()
	case 'r': // LONG_BINPUT
		u.memo[u.number(4)] = u.top()
	case 'h': // BINGET
		u.push(u.memo[u.number(1)])
	case 'j': // LONG_BINGET
		u.push(u.memo[u.number(4)])
	default:
		u.bad = true
	}
}

func (u *unpickler) pushFloat(value float64) {
	text := strconv.FormatFloat(value, 'g', -1, 64)
	if !strings.ContainsAny(text, ".e") { // so that Python reads a float again
		text += ".0"
	}
	u.pushScalar(text)
	u.bad = u.bad || math.IsNaN(value) || math.IsInf(value, 0)
}

// signed reads a little-endian number in two's complement.
func signed(little []byte) string {
	digits := slices.Clone(little)
	slices.Reverse(digits)
	value := new(big.Int).SetBytes(digits)
	if len(digits) > 0 && digits[0] >= 0x80 {
		value.Sub(value, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	return value.String()
}

// appendJSON is bounded, since a pickle can hold a value many times, or inside itself.
func (p *pickled) appendJSON(out []byte, depth, limit int) (_ []byte, err error) {
	switch {
	case depth > maxPickleDepth || len(out) > limit:
		return nil, errPickleLarge
	case p.scalar != "":
		return append(out, p.scalar...), nil
	case p.isDict && len(p.items)%2 != 0:
		return nil, errPickle
	}
	brackets := map[bool]string{false: "[]", true: "{}"}[p.isDict]
	out = append(out, brackets[0])
	for i, item := range p.items {
		isKey := p.isDict && i%2 == 0
		if p.isDict && !isKey {
			out = append(out, ':')
		} else if i > 0 {
			out = append(out, ',')
		}
		if isKey && item.scalar == "" {
			return nil, errPickle
		} else if isKey && item.scalar[0] != '"' { // as Python's json writes such a key
			item = &pickled{scalar: `"` + item.scalar + `"`}
		}
		if out, err = item.appendJSON(out, depth+1, limit); err != nil {
			return nil, err
		}
	}
	return append(out, brackets[1]), nil
}
