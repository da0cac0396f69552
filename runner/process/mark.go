package process

import (
	"crypto/rand"
	"encoding/binary"
	"strconv"
)

// mark is what all descendants of one program inherit, and no other process has. It finds those that have left the
// program's session and lost their parent.
//
// It is carried twice. The variable is there from the first instruction, but a daemon may clear, overwrite or hide its
// environment. The limit on file locks, which Linux does not enforce, survives all that, but can be set only once the
// program runs.
type mark struct {
	watchdog uint32 // random, and the same for all programs of one watchdog
	program  uint32
}

func newWatchdogID() uint32 {
	var id [4]byte
	rand.Read(id[:])
	return binary.BigEndian.Uint32(id[:])
}

// prefix begins the variable of every program of the watchdog.
func (m mark) prefix() string { return "FRESHET_PROCESS=" + strconv.FormatUint(uint64(m.watchdog), 36) }

// word stands for the program in the watchdog's table until its ID is known.
func (m mark) word() string { return "+" + strconv.FormatUint(uint64(m.program), 36) }

func (m mark) variable() string { return m.prefix() + m.word() + "." }
