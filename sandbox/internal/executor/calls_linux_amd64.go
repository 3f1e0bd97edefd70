package executor

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

func oldCreators() []creator {
	return []creator{
		{unix.SYS_OPEN, opens, -1, 0, 1}, {unix.SYS_CREAT, opens, -1, 0, 0}, {unix.SYS_MKDIR, makesDir, -1, 0, 0},
		{unix.SYS_MKNOD, links, -1, 0, 0}, {unix.SYS_RENAME, renames, -1, 1, 0}, {unix.SYS_LINK, links, -1, 1, 0},
		{unix.SYS_SYMLINK, links, -1, 1, 0},
	}
}
