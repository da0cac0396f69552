package runner

import (
	"sync"

	"github.com/freshet-dev/freshet/internal/api"
)

// logBuffer holds the part of a log that has not been sent. However far the sender falls behind,
// it keeps whatever lies within the log's first LogHeadBytes and last LogTailBytes, and nothing else.
//
// It has its own lock, so that a task that prints without pause does not hold the one that all tries need.
type logBuffer struct {
	mu   sync.Mutex
	head api.LogChunk
	// tail is a ring, so that an endless log is copied once and makes no garbage.
	tail   []byte
	origin int // the offset of the first byte that tail ever holds
	sent   int // what lies before this offset in tail has been taken
	end    int // the offset of the next byte
}

// newLogBuffer returns a buffer for a log that already has this many bytes, as that of a rescheduled try has.
func newLogBuffer(offset int) *logBuffer {
	origin := max(offset, api.LogHeadBytes)
	return &logBuffer{head: api.LogChunk{Offset: offset}, origin: origin, sent: origin, end: offset}
}

// write reports whether the buffer was empty before.
func (b *logBuffer) write(p []byte) (wasEmpty bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	wasEmpty = b.unsent() == 0
	if n := min(len(p), api.LogHeadBytes-b.end); n > 0 {
		b.head.Data = append(b.head.Data, p[:n]...)
		b.end, p = b.end+n, p[n:]
	}
	for len(p) > 0 {
		at := b.ringPlace(b.end)
		n := min(len(p), api.LogTailBytes-at)
		if at == len(b.tail) {
			b.tail = append(b.tail, p[:n]...)
		} else {
			copy(b.tail[at:], p[:n])
		}
		b.end, p = b.end+n, p[n:]
	}
	return wasEmpty
}

func (b *logBuffer) ringPlace(offset int) int { return (offset - b.origin) % api.LogTailBytes }

// tailStart is the offset of the oldest byte in tail that has yet to be taken.
func (b *logBuffer) tailStart() int { return max(b.sent, b.end-api.LogTailBytes) }

func (b *logBuffer) unsent() int { return len(b.head.Data) + max(b.end-b.tailStart(), 0) }

func (b *logBuffer) empty() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.unsent() == 0
}

// overrun reports whether the log has outrun its sender, so that bytes were dropped since the last take from tail.
func (b *logBuffer) overrun() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.tailStart() > b.sent
}

// take removes up to limit of the oldest bytes, of which up to tailLimit lie past the head. Later writes never touch them.
func (b *logBuffer) take(limit, tailLimit int) (chunks []api.LogChunk) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if n := min(limit, len(b.head.Data)); n > 0 {
		chunks = append(chunks, api.LogChunk{Offset: b.head.Offset, Data: b.head.Data[:n:n]})
		b.head.Offset, b.head.Data, limit = b.head.Offset+n, b.head.Data[n:], limit-n
		if len(b.head.Data) == 0 {
			b.head.Data = nil
		}
	}
	start := b.tailStart()
	if n := min(limit, tailLimit, b.end-start); n > 0 {
		data := make([]byte, n)
		copied := copy(data, b.tail[b.ringPlace(start):])
		copy(data[copied:], b.tail)
		chunks, b.sent = append(chunks, api.LogChunk{Offset: start, Data: data}), start+n
	}
	return chunks
}
