package dagfiles

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/freshet-dev/freshet/internal/dag"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// put makes each of "path", "path=content" and "path->target" under root.
func put(t *testing.T, root string, entries ...string) {
	t.Helper()
	for _, entry := range entries {
		name, target, link := strings.Cut(entry, "->")
		name, content, _ := strings.Cut(name, "=")
		name = filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		if link { // swapped in by a rename, as Kubernetes does
			temporary := filepath.Join(filepath.Dir(name), "..link")
			must(t, os.Symlink(target, temporary))
			must(t, os.Rename(temporary, name))
		} else {
			must(t, os.WriteFile(name, []byte(content), 0o644))
		}
	}
}

// listing writes files as put reads them, with "!" after one that has an error.
func listing(root string, files []File) string {
	var entries []string
	for _, file := range files {
		entry := strings.TrimPrefix(file.Path, root+"/")
		if file.Err != nil {
			entry += "!"
		} else if len(file.Source) > 0 {
			entry += "=" + string(file.Source)
		}
		entries = append(entries, entry)
	}
	return strings.Join(entries, " ")
}

func TestScan(t *testing.T) {
	tests := []struct {
		name    string
		entries []string
		regexps bool
		want    string
	}{
		{name: "extensions in any case, at any depth", entries: []string{"a.yaml=1", "b.YML", "x/y/c.Json", "d.py", "e.yaml/f.txt"}, want: "a.yaml=1 b.YML x/y/c.Json"},
		{name: "editors' files", entries: []string{"a.yaml", ".a.yaml.swp", "a.yaml~", "#a.yaml#", ".#a.yaml->user@host.1", "a.yaml.bak", "._a.yaml", "~$a.json", ".git/x.json"}, want: "a.yaml"},
		{name: "a ConfigMap", entries: []string{"..2024/a.yaml=1", "..2024/s/b.yaml", "..data->..2024", "a.yaml->..data/a.yaml", "s->..data/s"}, want: "a.yaml=1 s/b.yaml"},
		{name: "git-sync's link beats its checkout", entries: []string{"0abc/a.yaml", "repo->0abc"}, want: "repo/a.yaml"},
		{name: "loops and links to parents", entries: []string{"x/a.yaml", "x/self->.", "x/root->..", "up->..", "../outside.yaml", "p->q", "q->p"}, want: "x/a.yaml"},
		{name: "a link out of the folder", entries: []string{"../shared/a.yaml", "s->../shared", "t->../shared"}, want: "s/a.yaml"},
		{name: "a dangling link", entries: []string{"a.yaml->gone"}, want: "a.yaml!"},
		{name: "a JSON Schema is no DAG", entries: []string{"a.json", "dag.schema.json"}, want: "a.json"},
		{name: "an ignore file in UTF-16", entries: []string{".freshetignore=\xff\xfeb\x00*\x00", "a.yaml", "b.yaml"}, want: "a.yaml"},
		{name: "a name matches at any depth", entries: []string{".freshetignore=\uFEFFt?.yaml\r\n# a.yaml\r\n", "a.yaml", "t1.yaml", "x/t2.yaml"}, want: "a.yaml"},
		{name: "a slash anchors", entries: []string{".freshetignore=/a.yaml\nx/b.yaml", "a.yaml", "x/a.yaml", "x/b.yaml", "y/x/b.yaml"}, want: "x/a.yaml y/x/b.yaml"},
		{name: "a trailing slash means a folder", entries: []string{".freshetignore=old*/", "old/a.yaml", "old.yaml"}, want: "old.yaml"},
		{name: "a nested file overrides, for its folder alone", entries: []string{".freshetignore=*.json", "x/.freshetignore=!/a.json\nc.yml", "x/a.json", "x/b.json", "y/a.json", "y/c.yml"}, want: "x/a.json y/c.yml"},
		{name: "nothing returns from an ignored folder", entries: []string{".freshetignore=x\n!x/a.yaml\ny/**\n!y/a.yaml", "x/a.yaml", "y/a.yaml", "y/b.yaml"}, want: "y/a.yaml"},
		{name: "braces are plain", entries: []string{".freshetignore={a,b}.yaml", "a.yaml", "{a,b}.yaml"}, want: "a.yaml"},
		{name: "a bad line spares the others", entries: []string{".freshetignore=[\na.yaml", "a.yaml", "b.yaml"}, want: ".freshetignore! b.yaml"},
		{name: "Airflow's globs", entries: []string{".airflowignore=**/*draft* # not ready", "x/a_draft.yaml", "b.yaml"}, want: "b.yaml"},
		{name: "Airflow's regexps", regexps: true, entries: []string{"x/.airflowignore=^team_\\d # old", ".freshetignore=*.json", "x/team_1/a.yaml", "x/my_team_1.yaml", "a.json"}, want: "x/my_team_1.yaml"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			root := filepath.Join(t.TempDir(), "dags")
			put(t, root, tt.entries...)
			files, err := Scan(root, Options{AirflowIgnoreRegexp: tt.regexps})
			must(t, err)
			if got := listing(root, files); got != tt.want {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}

func TestScanReportsWhatItCannotRead(t *testing.T) {
	root := t.TempDir()
	put(t, root, "big.json", "ok.yaml=1")
	must(t, os.Truncate(filepath.Join(root, "big.json"), dag.MaxSourceBytes+1))
	must(t, syscall.Mkfifo(filepath.Join(root, "pipe.yaml"), 0o644))
	files, err := Scan(root, Options{})
	must(t, err)
	if got := listing(root, files); got != "big.json! ok.yaml=1 pipe.yaml!" {
		t.Errorf("got %q", got)
	}
	if _, err := Scan(filepath.Join(root, "missing"), Options{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing folder gave %v", err)
	}
}

func TestScanReadsASingleFile(t *testing.T) {
	root := t.TempDir()
	put(t, root, "a.txt=1")
	files, err := Scan(filepath.Join(root, "a.txt"), Options{})
	if got := listing(root, files); err != nil || got != "a.txt=1" {
		t.Errorf("got %q, %v", got, err)
	}
}
