package cdc

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"
)

// readQuietly is conn.Read that does not wake the runtime's monitor thread, as the first
// system call after a wait does. Beside a busy database that was a quarter of pgcep's time.
func readQuietly(conn net.Conn, p []byte) (n int, err error) {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return conn.Read(p)
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0, err
	}
	var errno syscall.Errno
	err = raw.Read(func(fd uintptr) (done bool) {
		var count uintptr
		count, _, errno = syscall.RawSyscall(syscall.SYS_READ, fd, uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)))
		n = int(count)
		return errno != syscall.EAGAIN
	})
	switch {
	case err != nil:
		return 0, err
	case errno != 0:
		return 0, os.NewSyscallError("read", errno)
	case n == 0:
		return 0, io.EOF
	}
	return n, nil
}
