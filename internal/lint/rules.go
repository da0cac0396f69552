//go:build ruleguard

// Package lint holds the project's own rules for gocritic's ruleguard, which .golangci.yml loads. It is never compiled.
package lint

import "github.com/quasilyte/go-ruleguard/dsl"

// writeInHeader keeps writes out of the headers of if and switch, where a reader takes them for part of the condition.
// A declaration may stand there, and so may `if x, err = f(); err != nil`.
func writeInHeader(m dsl.Matcher) {
	// The statements of a body have its block as their parent, so one whose parent is the if or switch is in the header.
	m.Match(`$*_ = $*_`, `$_++`, `$_--`, `$_ += $_`, `$_ -= $_`, `$_ *= $_`, `$_ /= $_`, `$_ %= $_`,
		`$_ |= $_`, `$_ &= $_`, `$_ ^= $_`, `$_ &^= $_`, `$_ <<= $_`, `$_ >>= $_`, `$_ <- $_`).
		Where(m["$$"].Node.Parent().Is("SwitchStmt") || m["$$"].Node.Parent().Is("TypeSwitchStmt") ||
			m["$$"].Node.Parent().Is("IfStmt") && !m["$$"].Text.Matches(`^([^=]+, )?\w*[eE]rr = `)).
		Report(`move "$$" out of the header, onto a line of its own`)
}
