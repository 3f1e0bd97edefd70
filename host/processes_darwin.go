package host

import "golang.org/x/sys/unix"

func allProcesses() []int {
	return processes(func(*unix.KinfoProc) bool { return true })
}

func children(pid int) []int {
	return processes(func(p *unix.KinfoProc) bool { return int(p.Eproc.Ppid) == pid })
}

func processes(keep func(*unix.KinfoProc) bool) []int {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var pids []int
	for i := range all {
		if p := &all[i]; p.Proc.P_pid > 0 && keep(p) {
			pids = append(pids, int(p.Proc.P_pid))
		}
	}
	return pids
}
