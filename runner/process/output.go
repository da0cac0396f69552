package process

import (
	"io"
	"os"
	"sync"
	"time"
)

const (
	// floodBytes is the output after which a stream is read in large pieces.
	floodBytes = 1 << 20
	// floodPipeBytes is what its pipe then holds, which lets a program write 250 MB a second without waiting.
	floodPipeBytes = 512 << 10
	floodPause     = 2 * time.Millisecond
)

type buffer [64 << 10]byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// pacer slows the reader of a pipe that has carried much. A reader that keeps up is woken for every write,
// and for a program that prints line by line that costs far more than the bytes do.
type pacer struct {
	total int
	grown bool
}

// afterRead takes the size of a read into a buffer, and pauses if that emptied a pipe with room for the pause.
func (p *pacer) afterRead(pipe, n int) {
	if p.total < floodBytes {
		p.total += n
		p.grown = p.total >= floodBytes && growPipe(pipe)
	}
	if p.grown && n < len(buffer{}) {
		time.Sleep(floodPause)
	}
}

// CopyOutput empties a pipe into out until the pipe ends or its deadline passes, as Run does for its own programs.
func CopyOutput(out io.Writer, pipe *os.File) {
	var fd int
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(open uintptr) { fd = int(open) }) // Fd would turn deadlines off
	}
	data := buffers.Get().(*buffer)
	defer buffers.Put(data)
	var pace pacer
	for {
		n, err := pipe.Read(data[:])
		if err != nil {
			return
		}
		_, _ = out.Write(data[:n]) // the pipe must be emptied whatever becomes of its bytes
		pace.afterRead(fd, n)
	}
}
