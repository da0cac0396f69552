package runner

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
)

func TestLogBufferKeepsTheStartAndTheEndInBoundedMemory(t *testing.T) {
	source := rand.NewChaCha8([32]byte{1})
	random, whole := rand.New(source), make([]byte, 30<<20)
	_, _ = source.Read(whole)
	for _, takeOneIn := range []int{2, 20, 200, 1e9} {
		var buffer logBuffer
		var chunks []api.LogChunk
		for rest := whole; len(rest) > 0; {
			n := min(len(rest), random.IntN(128<<10))
			buffer.write(rest[:n])
			if len(buffer.head.Data)+len(buffer.tail.Data) > api.LogHeadBytes+2*api.LogTailBytes {
				t.Fatal("the buffer grows with the log")
			}
			rest = rest[n:]
			if random.IntN(takeOneIn) == 0 {
				chunks = append(chunks, buffer.take(random.IntN(batchBytes))...)
			}
		}
		for !buffer.empty() {
			chunks = append(chunks, buffer.take(batchBytes)...)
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
