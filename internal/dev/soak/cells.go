package main

import (
	"bufio"
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// cells runs random calls from three clients: one with a server of its own and two kernels, and two
// that share a host, where each has a kernel of its own and both use a third.
func cells(s *soak, times int) (string, error) {
	var sessions []*session
	var lanes []*lane
	for _, client := range []struct{ flags, kernels []string }{
		{nil, []string{"first", "second"}},
		{append(shared, "--agent", "ada"), []string{"ada", "common"}},
		{append(shared, "--agent", "bob"), []string{"bob", "common"}},
	} {
		server, err := s.serve(client.flags...)
		if err != nil {
			return "", err
		}
		session := newSession(server)
		sessions = append(sessions, session)
		for _, kernel := range client.kernels {
			journal, err := os.OpenFile(filepath.Join(s.Workspace, kernel+".journal"), os.O_CREATE|os.O_RDONLY, 0o600)
			if err != nil {
				return "", err
			}
			defer journal.Close()
			lanes = append(lanes, &lane{
				session: session, kernel: kernel, alone: kernel != "common",
				random: rand.New(rand.NewPCG(s.random.Uint64(), 0)), nextID: int64(len(lanes)+1) * idRange,
				model: newModel(), journal: journal, unread: bufio.NewReader(journal), tally: map[string]int{},
			})
		}
	}
	ran, err := s.drive(lanes, times)
	for _, session := range sessions {
		err = cmp.Or(err, session.finish())
	}
	if err != nil {
		return "", err
	}
	flat, err := s.endFlat(sessions[0].Client, "first", "second")
	if err = cmp.Or(err, sessions[2].Close()); err != nil {
		return "", err
	}
	hostFlat, err := s.endHostFlat(sessions[1].Client, "ada", "bob", "common")
	return fmt.Sprintf("%d cells ran; calls by outcome: %s; %s; %s", ran, outcomes(lanes), flat, hostFlat), err
}

// drive runs all lanes at once, until that many cells have run or one lane finds a fault.
func (s *soak) drive(lanes []*lane, cells int) (int64, error) {
	var ran atomic.Int64
	var running sync.WaitGroup
	faults := make(chan error, len(lanes))
	for _, lane := range lanes {
		running.Go(func() {
			for range s.rounds(cells) {
				n, err := lane.round()
				if err != nil {
					faults <- err
				}
				if ran.Add(int64(n)) >= int64(cells) || len(faults) > 0 {
					return
				}
			}
		})
	}
	running.Wait()
	close(faults)
	return ran.Load(), <-faults
}

func outcomes(lanes []*lane) string {
	total := map[string]int{}
	for _, lane := range lanes {
		for name, n := range lane.tally {
			total[name] += n
		}
	}
	return listCounts(total)
}

func listCounts(counts map[string]int) string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		list = append(list, fmt.Sprintf("%d %s", counts[name], name))
	}
	return strings.Join(list, ", ")
}
