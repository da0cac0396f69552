package kubernetes

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"sync"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/runner/action"
)

// message is a Pod's word to its runner. It travels in the log, as a marker, base64 and a line break,
// because the log is all that outlasts a container besides 4 KiB of status.
type message struct {
	Rendered json.RawMessage `json:",omitempty"`
	News     *api.News       `json:",omitempty"`
	Result   *api.Result     `json:",omitempty"`
}

const maxMessageBytes = 3 * action.MaxStoredBytes

// channel encrypts messages, since a result may hold secret XComs, and Pods' logs are collected and widely read.
type channel struct {
	marker []byte
	cipher cipher.AEAD
}

func newChannel(secret string) channel {
	key, marker := sha256.Sum256([]byte("key "+secret)), sha256.Sum256([]byte("marker "+secret))
	block, _ := aes.NewCipher(key[:]) // neither fails for a key of this size
	sealer, _ := cipher.NewGCMWithRandomNonce(block)
	return channel{fmt.Appendf(nil, "[freshet %x] ", marker[:8]), sealer}
}

// podOutput is the Pod's side.
type podOutput struct {
	mu sync.Mutex
	channel
	out io.Writer
}

func (o *podOutput) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.out.Write(p)
}

func (o *podOutput) SetRendered(fields json.RawMessage) {
	_ = o.send(message{Rendered: fields}) // if the log is broken, the result's send says so
}

func (o *podOutput) Tell(news api.News) {
	_ = o.send(message{News: &news}) // likewise
}

func (o *podOutput) send(m message) error {
	text, err := jsontext.Marshal(m)
	if err == nil {
		_, err = fmt.Fprintf(o, "%s%s\n", o.marker, base64.StdEncoding.EncodeToString(o.cipher.Seal(nil, nil, text, nil)))
	}
	return err
}

// splitter is the runner's side: it takes the messages out of a Pod's log, and passes on the rest.
type splitter struct {
	channel
	out     action.Output
	held    []byte // a message so far, or bytes that may begin the marker
	reading bool   // held is a message
	result  *api.Result
}

func (s *splitter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if s.reading {
			rest = s.readMessage(rest)
		} else {
			rest = s.readLog(rest)
		}
	}
	return len(p), nil
}

func (s *splitter) readLog(p []byte) (rest []byte) {
	if len(s.held) > 0 {
		p, s.held = append(s.held, p...), nil
	}
	log, rest, found := bytes.Cut(p, s.marker)
	s.reading = found
	if !found {
		open := min(len(log), len(s.marker))
		for !bytes.HasSuffix(log, s.marker[:open]) {
			open--
		}
		log, s.held = log[:len(log)-open], bytes.Clone(log[len(log)-open:])
	}
	s.pass(log)
	return rest
}

func (s *splitter) readMessage(p []byte) (rest []byte) {
	part, rest, ends := bytes.Cut(p, []byte("\n"))
	if len(s.held) < maxMessageBytes {
		s.held = append(s.held, part...)
	}
	if !ends {
		return nil
	}
	var m message
	text, err := base64.StdEncoding.AppendDecode(nil, s.held)
	if err == nil {
		text, err = s.cipher.Open(nil, nil, text, nil)
	}
	if err == nil && json.Unmarshal(text, &m) == nil {
		if m.Rendered != nil {
			s.out.SetRendered(m.Rendered)
		}
		if m.News != nil {
			s.out.Tell(*m.News)
		}
		if m.Result != nil {
			s.result = m.Result
		}
	}
	s.held, s.reading = nil, false
	return rest
}

// pass leaves out what follows the result, which repeats its error for readers of kubectl logs.
func (s *splitter) pass(log []byte) {
	if len(log) > 0 && s.result == nil {
		_, _ = s.out.Write(log) // an Output takes everything
	}
}

func (s *splitter) flush() {
	if !s.reading {
		s.pass(s.held)
	}
}
