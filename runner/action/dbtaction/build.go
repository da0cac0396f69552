// Package dbtaction runs dbt for one try, and turns what dbt says into the try's log, checks and news of models.
//
// A model is reported as a success only once it is built and every test of it that is to run has passed. Each try has a target
// folder of its own. The package gets its fields already rendered, and starts no process but through its Try.
package dbtaction

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dbt"
)

// Try is what a build needs of its try.
type Try struct {
	// Exec runs dbt, and returns its exit code, or -1 if it did not end by itself. The error is nil only for code 0.
	Exec  func(ctx context.Context, args, env []string, stdout io.Writer) (code int, _ error)
	Log   io.Writer
	Tell  func(api.News)
	Check func(api.Check)
	Mask  func(string) string
	// Getenv reads the environment that Exec gives.
	Getenv func(name string) string

	TempDir  string
	CacheDir string // shared with other tries of this project; empty if there is none
	Built    []api.BuiltModel
}

// Build is one try of a dbt task.
type Build struct {
	Try
	dag.Dbt                 // rendered, with absolute paths
	Conn    *api.Connection // nil without one
	Varies  bool            // other tries of the task may select other models

	options, env []string // of every command
	progress     *progress
}

// Run builds what is left to build.
func (b *Build) Run(ctx context.Context) error {
	if err := b.prepare(); err != nil {
		return err
	}
	b.progress = newProgress(b)
	restoreParse(b.targetDir(), b.CacheDir, b.Project)
	defer saveParse(b.targetDir(), b.CacheDir)

	selection := b.selection()
	var listed dbt.Set
	if len(b.Built) > 0 || b.SourceFreshness && len(selection) > 0 {
		var err error
		if listed, err = b.list(ctx, selection); err != nil {
			return err
		}
	}
	if b.SourceFreshness {
		if err := b.testSources(ctx, listed); err != nil {
			return err
		}
	}
	if left, narrower := b.progress.plan(listed); narrower && len(left) == 0 {
		return b.progress.failure(nil)
	} else if narrower {
		// The tests are listed too, or those between a model that is left and one that is not would be chosen for both.
		selection = append([]string{"--indirect-selection", "empty", "--select"}, b.progress.manifest.Selectors(left)...)
	}
	if b.FullRefresh {
		selection = append([]string{"--full-refresh"}, selection...)
	}
	stop := b.progress.followCompiledSQL()
	code, err := b.exec(ctx, []string{"build"}, selection, b.progress.observe)
	stop()
	b.progress.finish(code == 0 || code == exitFailures)
	return b.progress.failure(err)
}

// exitFailures is how dbt ends when it has been through all its nodes, and some have failed.
const exitFailures = 1

func (b *Build) targetDir() string { return filepath.Join(b.TempDir, "target") }

// prepare settles the profile, the namespace, and the options that every command takes.
func (b *Build) prepare() error {
	if _, err := os.Stat(filepath.Join(b.Project, dbt.ProjectFile)); err != nil {
		return fmt.Errorf("dbt.project is not a dbt project on this runner: %w", err)
	}
	// dbt's own log file is written at the level debug, which slows a build by a fifth.
	b.options = []string{"--project-dir", b.Project, "--target-path", b.targetDir(), "--log-path", filepath.Join(b.TempDir, "logs"),
		"--log-format", "json", "--log-level", "info", "--log-level-file", "none", "--no-use-colors", "--no-quiet", "--write-json"}
	if len(b.Vars) > 0 && string(b.Vars) != "null" {
		vars, err := varsOption(b.Vars)
		if err != nil {
			return err
		}
		b.options = append(b.options, "--vars", vars)
	}
	target, err := b.chooseProfile()
	if err != nil {
		return err
	}
	if b.Namespace != "" {
		return nil
	}
	found, err := target()
	if err == nil {
		b.Namespace, err = found.Namespace()
	}
	if err != nil {
		return fmt.Errorf("cannot tell the URIs of the project's tables, since %w: correct that, or set dbt.namespace", err)
	}
	return nil
}

// chooseProfile returns a way to read the target, which need not be understood if the task has a namespace.
func (b *Build) chooseProfile() (target func() (*dbt.Target, error), _ error) {
	given := map[string]string{}
	if b.Conn != nil {
		given = dbt.ConnectionEnv(b.Conn)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		b.env = append(b.env, name+"="+given[name])
	}
	if b.Conn != nil && b.Profiles == "" {
		const profile = "freshet"
		made, name := dbt.TargetOf(b.Conn), cmp.Or(b.Target, "default")
		file, env := made.Profiles(profile, name)
		b.env, b.options = append(b.env, env...), append(b.options, "--profiles-dir", b.TempDir, "--profile", profile, "--target", name)
		return func() (*dbt.Target, error) { return made, nil }, os.WriteFile(filepath.Join(b.TempDir, dbt.ProfilesFile), file, 0o600)
	}
	profiles := cmp.Or(b.Profiles, b.Getenv("DBT_PROFILES_DIR"), b.Project)
	if !filepath.IsAbs(profiles) {
		profiles = filepath.Join(b.Project, profiles)
	}
	if _, err := os.Stat(filepath.Join(profiles, dbt.ProfilesFile)); err != nil && b.Profiles == "" && profiles == b.Project {
		profiles = filepath.Join(b.Getenv("HOME"), ".dbt")
	}
	b.options = append(b.options, "--profiles-dir", profiles)
	if b.Target != "" {
		b.options = append(b.options, "--target="+b.Target)
	}
	return func() (*dbt.Target, error) {
		return dbt.ReadTarget(b.Project, profiles, b.Target, func(name string, fallback *string) (string, bool) {
			if value := cmp.Or(given[name], b.Getenv(name)); value != "" || fallback == nil {
				return value, value != ""
			}
			return *fallback, true
		})
	}, nil
}

func (b *Build) selection() (args []string) {
	if words := dbt.Words(b.Select); len(words) > 0 {
		args = append([]string{"--select"}, words...)
	}
	if words := dbt.Words(b.Exclude); len(words) > 0 {
		args = append(append(args, "--exclude"), words...)
	}
	return args
}

// exec runs one command of dbt. observe hears of each event before the log does, and returns false to keep it from there.
func (b *Build) exec(ctx context.Context, command, more []string, observe func(*event) bool) (int, error) {
	out := &eventWriter{log: b.Log, observe: observe}
	defer out.flush()
	return b.Exec(ctx, slices.Concat(command, b.options, more), b.env, out)
}

// list asks dbt which nodes the task selects.
func (b *Build) list(ctx context.Context, selection []string) (dbt.Set, error) {
	var ids []string
	_, err := b.exec(ctx, []string{"ls"}, append([]string{"--output", "json", "--output-keys", "unique_id"}, selection...), func(e *event) bool {
		var node struct {
			ID string `json:"unique_id"`
		}
		if json.Unmarshal([]byte(e.Info.Message), &node) == nil && node.ID != "" {
			ids = append(ids, node.ID)
			return false
		}
		b.progress.noteError(e)
		return true
	})
	if err != nil {
		return nil, b.progress.failure(err)
	}
	manifest, err := b.progress.readManifest()
	if err != nil {
		return nil, err
	}
	listed := dbt.Set{}
	for _, id := range ids {
		if n := manifest.Node(id); n != nil {
			listed[n] = true
		}
	}
	return listed, nil
}

// testSources tests the freshness of the sources that some nodes select from, or with nil of all.
func (b *Build) testSources(ctx context.Context, readers dbt.Set) error {
	var selection []string
	if readers != nil {
		sources := dbt.Set{}
		for reader := range readers {
			for _, n := range append(reader.Inputs(), reader) {
				if n.IsSource() {
					sources[n] = true
				}
			}
		}
		if len(sources) == 0 {
			return nil
		}
		selection = append([]string{"--select"}, b.progress.manifest.Selectors(sources)...)
	}
	code, err := b.exec(ctx, []string{"source", "freshness"}, selection, b.progress.observeSources)
	if err != nil && (code != exitFailures || len(b.progress.tooOld) == 0) {
		return b.progress.failure(err)
	}
	_, err = b.progress.readManifest()
	return err
}

// CheckSelectors refuses what dbt would take for an option, or for no selection at all, as a template may give either.
func CheckSelectors(action *dag.Dbt) error {
	for _, word := range dbt.Words(slices.Concat(action.Select, action.Exclude)) {
		if word[0] == '-' {
			return fmt.Errorf("%q is an option of dbt, and no selector", word)
		}
	}
	if len(action.Select) > 0 && len(dbt.Words(action.Select)) == 0 {
		return errors.New("dbt.select is empty once rendered: to build everything, have it give fqn:*")
	}
	return nil
}
