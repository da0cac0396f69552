package sandbox

import "golang.org/x/sys/unix"

// This architecture keeps calls from before those that start at a descriptor. C libraries and Go set times by the newer one.
func init() {
	calls[unix.SYS_CHMOD] = form{what: Mode, path: 0, values: 1, flags: none}
	calls[unix.SYS_CHOWN] = form{what: Owner, path: 0, values: 1, flags: none}
	calls[unix.SYS_LCHOWN] = form{what: Owner, path: 0, values: 1, flags: none, ofLink: true}
	unsupported = append(unsupported, unix.SYS_UTIME, unix.SYS_UTIMES, unix.SYS_FUTIMESAT)
}
