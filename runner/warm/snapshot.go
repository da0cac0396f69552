package warm

import (
	"time"

	"golang.org/x/sys/unix"
)

// snapshot is the state of the files and folders that a parent loaded from.
type snapshot struct {
	stamps map[string]stamp
	// raced says that one changed while the parent was loading, so it is unknown which state the parent saw.
	raced bool
}

// stamp is zero for a path that does not exist. It holds the time of the inode's last change, which, unlike the
// time of modification, no installer can set back.
type stamp struct {
	inode         uint64
	size, changed int64
}

func stampOf(path string) stamp {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return stamp{}
	}
	return stamp{inode: stat.Ino, size: stat.Size, changed: stat.Ctim.Nano()}
}

func takeSnapshot(paths []string, loadBegan time.Time) snapshot {
	s := snapshot{stamps: make(map[string]stamp, len(paths))}
	for _, path := range paths {
		now := stampOf(path)
		s.stamps[path], s.raced = now, s.raced || now.changed > loadBegan.UnixNano()
	}
	return s
}

func (s snapshot) changed() bool {
	for path, before := range s.stamps {
		if stampOf(path) != before {
			return true
		}
	}
	return s.raced
}
