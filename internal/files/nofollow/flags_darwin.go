package nofollow

import "golang.org/x/sys/unix"

// searchOnly is the least access with which a folder can be opened.
const searchOnly = unix.O_RDONLY
