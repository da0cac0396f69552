package dbtaction

import (
	"os"
	"path/filepath"

	"github.com/freshet-dev/freshet/internal/dbt"
)

// parseFile spares dbt parsing again the files that have not changed. dbt checks for itself whether it still applies, and does
// without it otherwise, so no failure here matters.
const parseFile = "partial_parse.msgpack"

// restoreParse gives a fresh target folder the parse of the last try, or else that of the project's own.
func restoreParse(target, cache, project string) {
	for _, folder := range []string{cache, filepath.Join(project, "target")} {
		if parse, err := dbt.ReadFile(filepath.Join(folder, parseFile)); err == nil && folder != "" {
			_ = os.MkdirAll(target, 0o700)
			_ = os.WriteFile(filepath.Join(target, parseFile), parse, 0o600)
			return
		}
	}
}

// saveParse replaces the cached parse in one step, since other tries may be reading it.
func saveParse(target, cache string) {
	if cache != "" {
		_ = os.MkdirAll(cache, 0o700)
		_ = os.Rename(filepath.Join(target, parseFile), filepath.Join(cache, parseFile))
	}
}
