package dagfiles

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/freshet-dev/freshet/internal/dag/reuse"
)

// rootOf returns the DAG folder that a file or a folder is in. That is the nearest folder called dags, or else the outermost that
// has defaults or values, or else the path's own. The search ends at the top of a Git checkout, and below a folder that is
// another user's or everyone's, since its files would get to run code.
func rootOf(absolute string) string {
	own := absolute
	if info, err := os.Stat(own); err != nil || !info.IsDir() {
		own = filepath.Dir(own)
	}
	root, owner := own, ownerOf(own)
	for folder := own; ownerOf(folder) == owner && owner >= 0; folder = filepath.Dir(folder) {
		if filepath.Base(folder) == "dags" {
			return folder
		}
		entries, _ := os.ReadDir(folder) // one that cannot be read has none
		if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return reuse.IsInherited(entry.Name()) }) {
			root = folder
		}
		if folder == filepath.Dir(folder) || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == ".git" }) {
			break
		}
	}
	return root
}

// ownerOf returns the user who owns a folder, or -1 for one that is common ground, such as /tmp.
func ownerOf(folder string) int {
	info, err := os.Stat(folder)
	if err != nil || info.Mode()&fs.ModeSticky != 0 {
		return -1
	}
	return int(info.Sys().(*syscall.Stat_t).Uid)
}

// Shared reads from disk the shared files that some paths need, for a command that may be given only a part of a DAG folder.
type Shared struct {
	Options
	Root string // the DAG folder; if empty, that of each path is worked out

	folders map[string]*reuse.Folder // by root
	read    map[string][]byte
}

// Around returns the shared files of the DAG folder that a path is in. Standard input, which is -, has only Options.Values.
func (s *Shared) Around(name string) (*reuse.Folder, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return nil, err
	}
	root := rootOf(absolute)
	if s.Root != "" {
		if root, err = filepath.Abs(s.Root); err != nil {
			return nil, err
		}
		if name != "-" && !isWithin(absolute, root) {
			return nil, fmt.Errorf("%s is not in the folder that --root names", name)
		}
	}
	if s.folders == nil {
		s.folders, s.read = map[string]*reuse.Folder{}, map[string][]byte{}
	}
	if s.folders[root] == nil {
		s.folders[root] = reuse.NewFolder(func(file string) ([]byte, error) {
			source, err := readShared(root, file, s.Options)
			if err == nil {
				s.read[file] = source
			}
			return source, err
		}, s.Values...)
	}
	return s.folders[root], nil
}

// Read returns the files that have been read, in the order of a scan.
func (s *Shared) Read() (files []File) {
	for _, file := range slices.Sorted(maps.Keys(s.read)) {
		if reuse.IsShared(file) && !slices.Contains(s.Values, file) {
			files = append(files, File{Path: file, Source: s.read[file]})
		}
	}
	for _, file := range s.Values {
		files = append(files, File{Path: file, Source: s.read[file], Values: true})
	}
	return files
}

// readShared reads one shared file if a scan of root would list it, without scanning the rest.
func readShared(root, file string, opts Options) ([]byte, error) {
	if slices.Contains(opts.Values, file) {
		return readFile(file)
	}
	if !isWithin(file, root) {
		return nil, fmt.Errorf("%w, which is taken to be %s (--root names another)", reuse.ErrOutside, root)
	}
	if _, err := os.Lstat(file); errors.Is(err, syscall.ENOTDIR) {
		return nil, fs.ErrNotExist
	} else if err != nil {
		return nil, err
	}
	relative, _ := filepath.Rel(root, file) // it is within
	var rules ignoreRules
	walked := ""
	for name := range strings.SplitSeq(relative, string(filepath.Separator)) {
		for _, ignoreFile := range []string{airflowIgnore, freshetIgnore} {
			if source, err := readFile(filepath.Join(root, walked, ignoreFile)); err == nil {
				rules, _ = rules.with(source, walked, ignoreFile == airflowIgnore && opts.AirflowIgnoreRegexp) // a scan reports bad lines
			}
		}
		walked = path.Join(walked, name)
		if isHidden(name) || rules.ignore(walked, walked != relative) {
			return nil, fs.ErrNotExist
		}
	}
	if err := checkLink(root, file); err != nil {
		return nil, errors.New(err.Error()) // a dangling link is a broken file, not a missing one
	}
	return readFile(file)
}

// checkLink refuses a part that is a link to somewhere outside both the DAG folder and its own.
func checkLink(root, file string) error {
	real, err := filepath.EvalSymlinks(file)
	if err != nil || !reuse.IsPart(file) {
		return err
	}
	for _, folder := range []string{root, filepath.Dir(file)} {
		if folder, err := filepath.EvalSymlinks(folder); err == nil && isWithin(real, folder) {
			return nil
		}
	}
	return errors.New("it is a link to a file outside the DAG folder")
}

// shared lists a file that serves others. Unlike a DAG file, it counts under each name that it has.
func (s *scanner) shared(shown, real string) {
	if real != shown {
		if err := checkLink(s.root, shown); err != nil {
			s.fail(shown, err)
			return
		}
	}
	s.read(shown, real)
}

// sharedBeside lists the shared files in the folder of a DAG file that is followed by itself.
func (s *scanner) sharedBeside(file string) {
	shown := filepath.Dir(file)
	real, _, err := follow(shown)
	if err != nil {
		return
	}
	s.observer.watchFolder(real)
	entries, _ := os.ReadDir(real) // one that cannot be listed has none
	for _, entry := range entries {
		if name := entry.Name(); reuse.IsShared(name) && !isHidden(name) && name != filepath.Base(file) {
			s.shared(filepath.Join(shown, name), filepath.Join(real, name))
		}
	}
}

// values lists the files of Options.Values, which are no DAG files even if they are in the folder.
func (s *scanner) values() (files []File) {
	for _, file := range s.opts.Values {
		s.observer.watchPath(file)
		real, _, err := follow(file)
		var now reading
		if err == nil {
			s.visited[real] = true
			now, err = s.previous[real].refresh(real)
		}
		if err == nil {
			s.readings[real] = now
		}
		files = append(files, File{Path: file, Source: now.source, Err: err, Values: true})
	}
	return files
}

// IsShared reports whether the file serves DAG files and is not one itself.
func (f File) IsShared() bool { return f.Values || reuse.IsShared(f.Path) }
