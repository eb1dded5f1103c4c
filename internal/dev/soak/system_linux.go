package main

import "golang.org/x/sys/unix"

// adoptOrphans keeps detached and orphaned processes in our tree, where they can be found.
func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// reapOrphans collects every child that has ended, so nobody else may be waiting for one.
func reapOrphans() {
	for {
		if pid, _ := unix.Wait4(-1, nil, unix.WNOHANG, nil); pid <= 0 {
			return
		}
	}
}

// limitDescriptors sets a running process's soft limit, and returns the one that it had.
func limitDescriptors(pid int, soft uint64) (uint64, error) {
	var old unix.Rlimit
	if err := unix.Prlimit(pid, unix.RLIMIT_NOFILE, nil, &old); err != nil {
		return 0, err
	}
	return old.Cur, unix.Prlimit(pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: soft, Max: old.Max}, nil)
}
