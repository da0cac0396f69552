package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

const fromEnvironment = "from-environment"

// EnvName returns the environment variable that stands for a flag.
func EnvName(flag string) string {
	return "FRESHET_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// ReadEnvironment gives each flag that was not typed the value of FRESHET_<FLAG>.
func ReadEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := EnvName(flag.Name)
		if value := os.Getenv(name); value != "" && !flag.Changed && flag.Name != "help" && err == nil {
			if flags.Set(flag.Name, value) != nil { // its error would quote the value, which may be a secret
				err = fmt.Errorf("%s does not hold a valid %s", name, flag.Value.Type())
			}
			_ = flags.SetAnnotation(flag.Name, fromEnvironment, []string{name}) // it fails only for an unknown flag
		}
	})
	return err
}
