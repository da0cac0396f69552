package explain

import "github.com/freshet-dev/freshet/internal/sentence"

// Sentence returns the message in parts.
func (r Reason) Sentence() []sentence.Part { return sentence.Of(r.Message) }

// Sentence returns the message in parts.
func (a Affected) Sentence() []sentence.Part { return sentence.Of(a.Message) }

// Sentence returns the message in parts.
func (r Risk) Sentence() []sentence.Part { return sentence.Of(r.Message) }
