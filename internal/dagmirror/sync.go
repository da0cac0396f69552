package dagmirror

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/freshet-dev/freshet/runner/action/s3action"
)

// Limits on a bucket's DAG folder.
const (
	maxObjects = 100_000
	maxBytes   = 4 << 30
)

const (
	downloadsAtOnce = 16
	recordFile      = ownFolder + "/.record"
	arrivals        = ownFolder + "/.arriving"
)

// written is what the mirror knows of a file that it wrote. By its size and time, one that was changed here is fetched again.
type written struct {
	ETag     string `json:"etag"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
}

// sync makes one pass.
func (m *Mirror) sync(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, syncLimit)
	defer cancel()
	if _, missing := os.Stat(filepath.Join(m.Folder, ownFolder)); missing != nil { // a cleaner of temporary files may have taken it
		if err := claim(m.Folder); err != nil {
			return err
		}
	}
	// A server and a runner may share a folder. The listing is made under the lock, so that an older one never follows a newer.
	lock := flock.New(filepath.Join(m.Folder, ownFolder, ".lock"))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", m.Folder, err)
	}
	defer lock.Close()
	wanted, err := m.list(ctx)
	if err != nil {
		m.reader = nil
		return err
	}
	root, err := os.OpenRoot(m.Folder)
	if err != nil {
		return err
	}
	defer root.Close()
	return m.update(ctx, root, wanted)
}

// list returns the objects by their paths in the folder.
func (m *Mirror) list(ctx context.Context) (_ map[string]s3action.Object, err error) {
	if m.reader == nil {
		if m.reader, err = m.bucket.Open(ctx); err != nil {
			return nil, err
		}
	}
	objects, err := m.reader.List(ctx, m.prefix, maxObjects)
	if err != nil {
		return nil, err
	}
	wanted, total := map[string]s3action.Object{}, int64(0)
	for _, object := range objects {
		name, inside := strings.CutPrefix(object.Key, m.prefix)
		switch {
		case name == "" || strings.HasSuffix(name, "/") || strings.Contains(name, "__pycache__/"): // the first two stand for folders
		case !inside || !isPlainPath(name):
			m.passOver(object.Key, "its key is not a plain path")
		default:
			wanted[name], total = object, total+object.Size
		}
	}
	for _, name := range slices.Collect(maps.Keys(wanted)) {
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			if object, clashes := wanted[folder]; clashes {
				m.passOver(object.Key, "a folder has the same name")
				delete(wanted, folder)
			}
		}
	}
	switch {
	case len(wanted) == 0:
		return nil, errors.New("it has no file under that prefix")
	case total > maxBytes:
		return nil, fmt.Errorf("its files come to more than the limit of %d GiB", maxBytes>>30)
	}
	return wanted, nil
}

func (m *Mirror) passOver(key, reason string) {
	if !m.warned[key] {
		m.warned[key] = true
		m.Logger.Warn().Str("key", key).Msg("an object of the DAG folder's bucket is passed over, as " + reason)
	}
}

// update fetches what differs, and only then changes the folder.
func (m *Mirror) update(ctx context.Context, root *os.Root, wanted map[string]s3action.Object) error {
	record := map[string]written{}
	if text, err := root.ReadFile(recordFile); err == nil {
		_ = json.Unmarshal(text, &record) // without it, all is fetched again
	}
	var changed, gone []string
	for name, object := range wanted {
		if record[name] != describe(root, name, object.ETag) || record[name].Size != object.Size || record[name].Modified == 0 {
			changed = append(changed, name)
		}
	}
	for name := range record {
		if _, stays := wanted[name]; !stays {
			gone = append(gone, name)
		}
	}
	if len(changed)+len(gone) == 0 {
		return nil
	}
	if err := errors.Join(root.RemoveAll(arrivals), root.Mkdir(arrivals, 0o700)); err != nil {
		return err
	}
	defer root.RemoveAll(arrivals) //nolint:errcheck // the next pass tries again
	if err := m.download(ctx, root, changed, wanted); err != nil {
		return err
	}
	for _, name := range changed { // so that they are known to be ours, even after a crash
		record[name] = written{}
	}
	if err := saveRecord(root, record); err != nil {
		return err
	}
	if err := install(root, changed, gone); err != nil {
		return err
	}
	for _, name := range changed {
		record[name] = describe(root, name, wanted[name].ETag)
	}
	for _, name := range gone {
		delete(record, name)
	}
	m.Logger.Info().Int("fetched", len(changed)).Int("removed", len(gone)).Str("folder", m.Folder).Msg("the DAG folder follows its bucket")
	return saveRecord(root, record)
}

// describe returns the zero value for a file that is missing.
func describe(root *os.Root, name, etag string) written {
	info, err := root.Lstat(name)
	if err != nil {
		return written{}
	}
	return written{etag, info.Size(), info.ModTime().UnixNano()}
}

func saveRecord(root *os.Root, record map[string]written) error {
	text, err := json.Marshal(record)
	if err == nil {
		err = root.WriteFile(recordFile+".new", text, 0o600)
	}
	if err != nil {
		return err
	}
	return root.Rename(recordFile+".new", recordFile)
}

func arrival(i int) string { return fmt.Sprint(arrivals, "/.", i) }

func (m *Mirror) download(ctx context.Context, root *os.Root, names []string, objects map[string]s3action.Object) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(downloadsAtOnce)
	for i, name := range names {
		group.Go(func() error {
			if err := m.fetch(ctx, root, objects[name], arrival(i)); err != nil {
				return fmt.Errorf("fetch %s: %w", objects[name].Key, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// fetch makes a script executable, since a bucket keeps no modes.
func (m *Mirror) fetch(ctx context.Context, root *os.Root, object s3action.Object, to string) error {
	file, err := root.OpenFile(to, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	err = m.reader.Get(ctx, object, file)
	var start [2]byte
	_, _ = file.ReadAt(start[:], 0) // a shorter file is no script
	if err == nil && string(start[:]) == "#!" {
		err = file.Chmod(0o755)
	}
	return errors.Join(err, file.Close())
}

// install removes files only after it has added the others, so that a DAG which has moved to another file is never missing.
func install(root *os.Root, changed, gone []string) error {
	place := func(i int) error {
		if err := root.MkdirAll(path.Dir(changed[i]), 0o755); err != nil {
			return err
		}
		return root.Rename(arrival(i), changed[i])
	}
	var blocked []int // by a file that has become a folder, or the reverse
	for i := range changed {
		if place(i) != nil {
			blocked = append(blocked, i)
		}
	}
	for _, name := range gone {
		if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			if entries, _ := fs.ReadDir(root.FS(), folder); len(entries) == 1 && entries[0].Name() == "__pycache__" {
				_ = root.RemoveAll(folder + "/__pycache__") // if it stays, so does the folder
			}
			_ = root.Remove(folder) // it fails for one that is not empty
		}
	}
	for _, i := range blocked {
		if err := place(i); err != nil {
			return err
		}
	}
	return nil
}
