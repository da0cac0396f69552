// Package awstest keeps tests away from the credentials and the metadata service of the machine that they run on.
package awstest

import (
	"os"
	"strings"
)

// Isolate leaves Amazon's SDK nothing to find, in this process and those that it starts. Call it in TestMain.
func Isolate() {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull} {
		_ = os.Setenv(name, value)
	}
}
