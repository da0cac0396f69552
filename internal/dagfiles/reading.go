package dagfiles

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/freshet-dev/freshet/internal/dag"
)

// coarsestClock is the longest step of a file system's timestamps. Two edits within it may leave the same stamp.
const coarsestClock = 2 * time.Second

// stamp tells one version of a file from another. It has the time of the inode's last change, which, unlike the
// modification time, a tool such as cp -p cannot put back.
type stamp struct {
	inode             uint64
	size              int64
	modified, changed unix.Timespec
}

func stampOf(stat *unix.Stat_t) stamp {
	return stamp{inode: stat.Ino, size: stat.Size, modified: stat.Mtim, changed: stat.Ctim}
}

// ErrTooLarge is the error of a file that is larger than any source may be.
var ErrTooLarge = fmt.Errorf("the file is larger than %d MiB: split it, or list it in %s", dag.MaxSourceBytes>>20, freshetIgnore)

// reading is what a file held when it was last read.
type reading struct {
	stamp   stamp
	trusted bool // any later edit changes the stamp
	source  []byte
}

// refresh reads the file again, unless its stamp shows that it is the same.
func (r reading) refresh(name string) (reading, error) {
	var stat unix.Stat_t
	if err := unix.Stat(name, &stat); err != nil {
		return reading{}, &fs.PathError{Op: "stat", Path: name, Err: err}
	}
	now := reading{stamp: stampOf(&stat)}
	if r.trusted && r.stamp == now.stamp {
		return r, nil
	}
	now.trusted = time.Since(time.Unix(stat.Ctim.Unix())) > coarsestClock
	var err error
	now.source, err = readFile(name)
	if bytes.Equal(now.source, r.source) {
		now.source = r.source // callers still hold it, so the copy would only take memory
	}
	return now, err
}

func readFile(name string) ([]byte, error) {
	// Opening a named pipe would block.
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	source, err := io.ReadAll(io.LimitReader(file, dag.MaxSourceBytes+1))
	if len(source) > dag.MaxSourceBytes {
		return nil, ErrTooLarge
	}
	return source, err
}
