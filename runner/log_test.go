package runner

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
)

func TestLogBufferKeepsTheStartAndTheEndInBoundedMemory(t *testing.T) {
	source := rand.NewChaCha8([32]byte{1})
	random, whole := rand.New(source), make([]byte, 30<<20)
	_, _ = source.Read(whole)
	for _, takeOneIn := range []int{2, 20, 200, 1e9} {
		buffer := newLogBuffer(0)
		var chunks []api.LogChunk
		for rest := whole; len(rest) > 0; {
			n := min(len(rest), random.IntN(128<<10))
			buffer.write(rest[:n])
			if len(buffer.head.Data)+len(buffer.tail) > api.LogHeadBytes+api.LogTailBytes {
				t.Fatal("the buffer grows with the log")
			}
			rest = rest[n:]
			if random.IntN(takeOneIn) == 0 {
				chunks = append(chunks, buffer.take(random.IntN(batchBytes), random.IntN(batchBytes))...)
			}
		}
		for !buffer.empty() {
			chunks = append(chunks, buffer.take(batchBytes, batchBytes)...)
		}
		end := 0
		for _, chunk := range chunks {
			inMiddle := end >= api.LogHeadBytes && chunk.Offset <= len(whole)-api.LogTailBytes
			if chunk.Offset < end || chunk.Offset > end && !inMiddle || !bytes.HasPrefix(whole[chunk.Offset:], chunk.Data) {
				t.Fatalf("after %d comes a wrong chunk at %d", end, chunk.Offset)
			}
			end = chunk.Offset + len(chunk.Data)
		}
		if end != len(whole) {
			t.Errorf("the log ends at %d", end)
		}
	}
}

func TestALogThatResumesPastItsHeadGoesOnFromThere(t *testing.T) {
	const offset = api.LogHeadBytes + 1000
	buffer := newLogBuffer(offset)
	buffer.write([]byte("more"))
	if chunks := buffer.take(batchBytes, batchBytes); len(chunks) != 1 || chunks[0].Offset != offset || string(chunks[0].Data) != "more" {
		t.Errorf("took %v", chunks)
	}
}

func TestAFloodIsSentInSmallPiecesUntilItsTryEnds(t *testing.T) {
	flooding := &try{work: &api.Work{}, log: newLogBuffer(api.LogHeadBytes), timer: &time.Timer{}}
	sent := func() (n int) {
		report, _, _ := flooding.take(batchBytes, true)
		for _, chunk := range report.Log {
			n += len(chunk.Data)
		}
		return n
	}
	flooding.log.write(make([]byte, 1<<20))
	if n := sent(); n != livePiece {
		t.Errorf("sent %d bytes of a log that has dropped none", n)
	}
	flooding.log.write(make([]byte, 10<<20))
	if n := sent(); n != floodPiece {
		t.Errorf("sent %d bytes of a flood", n)
	}
	flooding.result = &api.Result{}
	total := floodPiece
	for !flooding.done {
		total += sent()
	}
	if total != api.LogTailBytes {
		t.Errorf("sent %d bytes of the log's end", total)
	}
}
