// Package sandbox starts a copy of this program that the kernel keeps to certain files, with all that it starts in turn.
//
// The copy restricts itself and then starts anew, so that all of its threads are restricted. Restricting a thread of this
// process instead would put that thread within reach of the sandbox, and ending it would kill the tasks that it had started.
package sandbox

// Access is what may be done with a file, or with all that is in a folder.
type Access int

// The kinds of access. Names can always be listed.
const (
	Read  Access = iota // and execute
	Write               // also read, make, remove, and connect to sockets
)

// Rule allows access to a path, which must be absolute and hold no symbolic link. A missing path allows nothing.
type Rule struct {
	Path   string
	Access Access
}

// Attribute is something about a file, other than what it holds.
type Attribute int

// The attributes that a process in a sandbox may get leave to change.
const (
	Mode Attribute = iota
	Owner
	Times
)

// Self is the path by which to start this program, even after an upgrade has replaced its file.
const Self = "/proc/self/exe"

// entry is the name under which this program enters a sandbox.
const entry = "freshet-sandbox"

// Args returns the command line with which Self enters a sandbox, and then runs under a name.
// Its descriptor 3 must be the file from Build.
func Args(name string) []string { return []string{entry, name} }
