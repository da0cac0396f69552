//go:build !linux

package sandbox

import (
	"errors"
	"os"
)

// Check says why this machine has no sandbox.
func Check() error { return errors.New("only Linux has Landlock") }

// Build fails as Check does.
func Build([]Rule) (*os.File, error) { return nil, Check() }

// GuardAttributes fails as Check does.
func GuardAttributes(func(string, Attribute) bool) error { return Check() }

// Conceal does nothing here.
func Conceal() error { return nil }
