package executor

import "golang.org/x/sys/unix"

// held is a job that waits for its input, and what it was started with.
type held struct {
	input  int
	forker *forker
	dir    string
	place  place
}

// place tells a folder from another that has taken its name, or covers it.
type place struct{ mount, inode uint64 }

func placeOf(dir string) place {
	var st unix.Statx_t
	unix.Statx(unix.AT_FDCWD, dir, 0, unix.STATX_MNT_ID|unix.STATX_INO, &st) // A folder that is gone has none.
	return place{st.Mnt_id, st.Ino}
}

// hold returns the descriptor from which m's job is to read.
func (e *executor) hold(m Message, f *forker) (int, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return -1, err
	}
	// A command could fill the pipe, and must not block the executor by that.
	unix.SetNonblock(ends[1], true)
	e.held[m.Job] = held{ends[1], f, m.Path, placeOf(m.Path)}
	return ends[0], nil
}

func (e *executor) letGo(job int) {
	if h, ok := e.held[job]; ok {
		unix.Close(h.input)
		delete(e.held, job)
	}
}

func (e *executor) feed(m Message) (reply Message) {
	defer e.letGo(m.Job)
	f, err := e.current(m)
	if h, ok := e.held[m.Job]; ok && err == nil && f == h.forker && placeOf(h.dir) == h.place {
		// So little is written whole or not at all, and not if the reader has ended.
		if n, _ := unix.Write(h.input, m.Args[0]); n > 0 {
			reply.Code = 1
		}
	}
	return reply
}
