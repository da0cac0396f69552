package dagfiles

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// watch starts Watch and returns a function that waits until the folder is reported to hold want.
func watch(t *testing.T, root string, opts Options) (expect func(want string) []File) {
	t.Parallel()
	calls := make(chan []File, 1000)
	var watching sync.WaitGroup
	watching.Go(func() { Watch(t.Context(), root, opts, func(files []File) bool { calls <- files; return true }) })
	t.Cleanup(watching.Wait)
	return func(want string) []File {
		t.Helper()
		for got := "no call"; ; {
			select {
			case files := <-calls:
				got = listing(root, files)
				if got == want {
					return files
				}
			case <-time.After(30 * time.Second):
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	}
}

func TestWatchFollowsEdits(t *testing.T) {
	root := t.TempDir()
	put(t, root, "a.yaml=1")
	expect := watch(t, root, Options{})
	before := expect("a.yaml=1")

	put(t, root, "x/y/b.yaml=1")
	if after := expect("a.yaml=1 x/y/b.yaml=1"); &after[0].Source[0] != &before[0].Source[0] {
		t.Error("an unchanged file was read again")
	}
	must(t, os.Rename(filepath.Join(root, "x"), filepath.Join(root, "z")))
	expect("a.yaml=1 z/y/b.yaml=1")
	put(t, root, "z/y/b.yaml=2")
	expect("a.yaml=1 z/y/b.yaml=2")
	put(t, root, "z/.freshetignore=y")
	expect("a.yaml=1")
	must(t, os.Remove(filepath.Join(root, "a.yaml")))
	expect("")
}

func TestWatchSeesAnEditThatKeepsSizeAndTime(t *testing.T) {
	root := t.TempDir()
	write := func(entry string) {
		put(t, root, entry)
		must(t, os.Chtimes(filepath.Join(root, "a.yaml"), time.Unix(1, 0), time.Unix(1, 0)))
	}
	write("a.yaml=1")
	expect := watch(t, root, Options{})
	expect("a.yaml=1")
	write("a.yaml=2")
	expect("a.yaml=2")
}

func TestWatchOutlastsAMissingOrReplacedFolder(t *testing.T) {
	base := t.TempDir()
	root, troubles := filepath.Join(base, "not/yet/dags"), make(chan error, 100)
	expect := watch(t, root, Options{OnError: func(err error) { troubles <- err }})
	expect("")
	if len(troubles) != 1 {
		t.Errorf("the missing folder was reported %d times", len(troubles))
	}
	put(t, root, "a.yaml=1")
	expect("a.yaml=1")

	put(t, base, "new/b.yaml=1")
	must(t, os.Rename(root, filepath.Join(base, "old")))
	must(t, os.Rename(filepath.Join(base, "new"), root))
	expect("b.yaml=1")
	must(t, os.RemoveAll(filepath.Join(base, "not")))
	expect("")
	put(t, root, "c.yaml=1")
	expect("c.yaml=1")
}

func TestWatchFollowsAConfigMap(t *testing.T) {
	root := t.TempDir()
	put(t, root, "..1/a.yaml=1", "..data->..1", "a.yaml->..data/a.yaml")
	expect := watch(t, root, Options{})
	expect("a.yaml=1")
	put(t, root, "..2/a.yaml=2", "..data->..2")
	expect("a.yaml=2")
	put(t, root, "..2/a.yaml=3")
	expect("a.yaml=3")
}

func TestWatchFollowsALinkAboveTheFolder(t *testing.T) {
	base := t.TempDir()
	put(t, base, ".worktrees/1/dags/a.yaml=1", "current->.worktrees/1")
	expect := watch(t, filepath.Join(base, "current/dags"), Options{})
	expect("a.yaml=1")
	put(t, base, ".worktrees/2/dags/a.yaml=2", "current->"+filepath.Join(base, ".worktrees/2"))
	expect("a.yaml=2")
}

func TestFilesOfAnUnreadableFolderDoNotLookDeleted(t *testing.T) {
	before := []File{{Path: "/d/x/a.yaml"}, {Path: "/d/xy/gone.yaml"}, {Path: "/d/z.yaml"}}
	found := []File{{Path: "/d/x", Err: fs.ErrPermission}, {Path: "/d/z.yaml"}}
	if got := listing("/d", keepUnreadable(found, before)); got != "x! x/a.yaml! z.yaml" {
		t.Errorf("got %q", got)
	}
}

// A write through a hard link in another folder sends no notice to this one, like a write on another NFS client.
func TestWatchSeesAnEditThatSendsNoNotice(t *testing.T) {
	root, outside := t.TempDir(), filepath.Join(t.TempDir(), "a.yaml")
	write := func(text string) {
		must(t, os.WriteFile(outside, []byte(text), 0o600))
		must(t, os.Chtimes(outside, time.Unix(1, 0), time.Unix(1, 0)))
	}
	write("1")
	must(t, os.Link(outside, filepath.Join(root, "a.yaml")))
	expect := watch(t, root, Options{})
	expect("a.yaml=1")
	write("2")
	expect("a.yaml=2")
}

// The watches stay with the old folder, as they do when another is mounted over it.
func TestWatchSeesAFolderAboveBeingReplaced(t *testing.T) {
	base := t.TempDir()
	put(t, base, "app/release/dags/a.yaml=1", "next/release/dags/b.yaml=1")
	root := filepath.Join(base, "app/release/dags")
	expect := watch(t, root, Options{})
	expect("a.yaml=1")
	must(t, os.Rename(filepath.Join(base, "app"), filepath.Join(base, "old")))
	must(t, os.Rename(filepath.Join(base, "next"), filepath.Join(base, "app")))
	expect("b.yaml=1")
	put(t, root, "b.yaml=2")
	expect("b.yaml=2")
}

func TestWatchRepeatsACallThatWasNotHandled(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithTimeout(t.Context(), 30*time.Second)
	defer stop()
	calls := 0
	Watch(ctx, t.TempDir(), Options{}, func([]File) bool {
		calls++
		if calls == 2 {
			stop()
		}
		return false
	})
	if calls != 2 {
		t.Errorf("it was called %d times, want 2", calls)
	}
}
