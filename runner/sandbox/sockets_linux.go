package sandbox

import "golang.org/x/sys/unix"

// refuseSockets keeps the calling thread from every Unix socket but a connected pair, where Landlock cannot tell them apart.
// Docker, systemd and PostgreSQL each take a caller on theirs for the server's user.
func refuseSockets() error {
	const socketType = 0xf
	_, err := install(0,
		is(unix.SYS_SOCKET, load(argument(0)), is(unix.AF_UNIX, refuse), pass),
		// One of a pair for datagrams can send to any address.
		is(unix.SYS_SOCKETPAIR, load(argument(1)), masked(socketType), is(unix.SOCK_STREAM, pass), is(unix.SOCK_SEQPACKET, pass), refuse))
	return err
}
