//go:build unix

package proctree

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// process is one live process, as the system listed it.
type process struct {
	identity
	parent, group, session int
	resident               int64 //nolint:unused // bytes; only Linux lists it
}

// identity tells a process from a later one with the same pid.
type identity struct {
	pid   int
	start time.Duration // on the clock of startClock
}

// family says which processes make up a tree.
//
// Its proof is the keeper's pid, which is also the id of the tree's session.
// That number cannot be reused until the server has reaped the keeper, so
// whatever is in the session, or descends from it, was started by the tree.
type family struct {
	keeper   int
	leader   int              // also the id of the group
	detached bool             // descendants outside the group belong too
	spared   map[int]identity // adopted copies, whose groups are never members
}

// members lists the tree, without the keeper.
func (f family) members() ([]process, error) {
	all, err := listProcesses()
	return f.choose(all), err
}

func (f family) choose(all []process) []process {
	var chosen []process
	children := map[int][]process{}
	for _, p := range all {
		inSession := p.session == f.keeper
		switch {
		case p.pid == f.keeper || f.isSpared(p):
		case inSession && (p.group == f.leader || p.pid == f.leader), f.detached && (inSession || p.parent == f.keeper):
			chosen = append(chosen, p)
		case f.detached:
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(chosen); i++ {
		chosen = append(chosen, children[chosen[i].pid]...)
	}
	return chosen
}

func (f family) isSpared(p process) bool {
	_, spared := f.spared[p.group]
	return spared && p.session == f.keeper
}

// maxPasses bounds the chase of a tree that forks as fast as it is signalled.
const maxPasses = 50

// signal sends sig to each member. A signal that cannot be caught is also sent
// to those forked meanwhile.
func (f family) signal(sig unix.Signal) error {
	var failure error
	reached := map[identity]bool{}
	for range maxPasses {
		members, err := f.members()
		if err != nil {
			return err
		}
		before := len(reached)
		for _, p := range members {
			if reached[p.identity] {
				continue
			}
			reached[p.identity] = true
			if err := p.signal(sig); err != nil && !errors.Is(err, unix.ESRCH) {
				failure = err
			}
		}
		if len(reached) == before || (sig != unix.SIGKILL && sig != unix.SIGSTOP) {
			break
		}
	}
	return failure
}

// stillHere reports whether the pid still belongs to the listed process.
func (id identity) stillHere() bool {
	now, ok := readProcess(id.pid)
	return ok && now.identity == id
}
