//go:build unix

package proctree

import (
	"errors"
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOnlyProvenProcessesAreMembers(t *testing.T) {
	var all []process
	for _, row := range [][4]int{ // pid, parent, group, session
		{10, 5, 10, 10},  // the keeper
		{11, 10, 11, 10}, // the leader
		{12, 1, 11, 10},  // an orphan that went to init
		{13, 11, 13, 13}, // detached
		{14, 13, 13, 13}, // its child
		{15, 10, 15, 15}, // a detached orphan that came to the keeper
		{16, 10, 16, 10}, // an adopted copy
		{18, 16, 16, 10}, // its child
		{17, 1, 11, 99},  // a stranger whose group reuses the leader's number
	} {
		all = append(all, process{identity: identity{pid: row[0]}, parent: row[1], group: row[2], session: row[3]})
	}
	for detached, want := range map[bool][]int{false: {11, 12}, true: {11, 12, 13, 14, 15}} {
		var got []int
		for _, p := range (family{keeper: 10, leader: 11, detached: detached, spared: map[int]identity{16: {pid: 16}}}).choose(all) {
			got = append(got, p.pid)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("detached %v: got %v, want %v", detached, got, want)
		}
	}
}

func TestAReusedPidIsNotSignalled(t *testing.T) {
	self, _ := readProcess(os.Getpid())
	earlier := identity{self.pid, self.start - 1}
	if now, then := self.signal(0), earlier.signal(0); now != nil || !errors.Is(then, unix.ESRCH) {
		t.Errorf("the listed process: %v; an earlier one with its pid: %v", now, then)
	}
}
