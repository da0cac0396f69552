package confine

import (
	"testing"

	"github.com/freshet-dev/freshet/runner/sandbox"
)

func TestATryMayOnlyTouchTheDevicesThatAllShare(t *testing.T) {
	own := writableBy([]sandbox.Rule{{Path: "/", Access: sandbox.Read}, {Path: "/dev/null", Access: sandbox.Write},
		{Path: "/dev/shm", Access: sandbox.Write}, {Path: "/srv/own", Access: sandbox.Write}})
	for path, want := range map[string][2]bool{
		"/srv/own": {true, true}, "/srv/own/a": {true, true}, "/dev/shm/a": {true, true},
		"/dev/null": {true, false}, "/dev/shm": {true, false}, "/srv/owner": {}, "/srv": {}, "pipe:[7]": {},
	} {
		times, mode, owner := own.mayChange(path, sandbox.Times), own.mayChange(path, sandbox.Mode), own.mayChange(path, sandbox.Owner)
		if times != want[0] || mode != want[1] || owner != want[1] {
			t.Errorf("of %s it may set the times: %t, the mode: %t, the owner: %t", path, times, mode, owner)
		}
	}
}
