package serving

import (
	"os"
	"slices"
	"strings"
	"unsafe"

	"github.com/spf13/pflag"

	"github.com/freshet-dev/freshet/runner/sandbox"
)

// conceal keeps the other processes of this user, which include its tasks, from this one's environment and memory,
// and blanks the values of secret flags on its command line, which anyone can read.
func conceal(flags *pflag.FlagSet, secret ...string) error {
	for _, name := range secret {
		// A text's value lies in the very memory that is about to be blanked. A list's is a copy.
		if value := flags.Lookup(name).Value; value.Type() == "string" {
			if err := value.Set(strings.Clone(value.String())); err != nil {
				return err
			}
		}
	}
	for i, arg := range os.Args {
		name, value, joined := strings.Cut(arg, "=")
		if name, isFlag := strings.CutPrefix(name, "--"); !isFlag || !slices.Contains(secret, name) {
			continue
		}
		if !joined && i+1 < len(os.Args) {
			value = os.Args[i+1]
		}
		copy(unsafe.Slice(unsafe.StringData(value), len(value)), strings.Repeat("*", len(value)))
	}
	return sandbox.Conceal()
}
