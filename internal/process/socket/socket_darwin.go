package socket

import (
	"fmt"

	"golang.org/x/sys/unix"
)

func shortName(path string) (name string, release func(), err error) {
	const longest = 103
	if len(path) > longest {
		return "", nil, fmt.Errorf("%s is too long for a socket; set HAME_HOME to a shorter path", path)
	}
	return path, func() {}, nil
}

func peer(fd int) (uid int, err error) {
	credentials, err := unix.GetsockoptXucred(fd, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return 0, err
	}
	return int(credentials.Uid), nil
}
