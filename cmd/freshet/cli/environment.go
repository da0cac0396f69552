package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

const fromEnvironment = "from-environment"

const onlyTyped = "only-typed"

// OnlyTyped keeps a flag from reading its environment variable, which means something else to another program.
func OnlyTyped(flags *pflag.FlagSet, name string) {
	_ = flags.SetAnnotation(name, onlyTyped, []string{}) // it fails only for an unknown flag
}

// ReadsEnvironment reports whether a flag has an environment variable.
func ReadsEnvironment(flag *pflag.Flag) bool {
	return flag.Name != "help" && flag.Annotations[onlyTyped] == nil
}

// EnvName returns the environment variable that stands for a flag.
func EnvName(flag string) string {
	return "FRESHET_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// ReadEnvironment gives each flag that was not typed the value of FRESHET_<FLAG>.
func ReadEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := EnvName(flag.Name)
		if value := os.Getenv(name); value != "" && !flag.Changed && ReadsEnvironment(flag) && err == nil {
			if flags.Set(flag.Name, value) != nil { // its error would quote the value, which may be a secret
				err = fmt.Errorf("%s does not hold a valid %s", name, flag.Value.Type())
			}
			_ = flags.SetAnnotation(flag.Name, fromEnvironment, []string{name}) // it fails only for an unknown flag
		}
	})
	return err
}
