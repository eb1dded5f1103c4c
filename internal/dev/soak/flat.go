package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"amkernel/internal/dev/harness/rig"
)

// holdings is what a server has in use.
type holdings struct{ megabytes, descriptors, goroutines int64 }

// slack covers what Go's collector has not yet returned, and work that is just ending.
var slack = holdings{megabytes: 40, descriptors: 4, goroutines: 8}

func (h holdings) String() string {
	if h.goroutines == 0 {
		return fmt.Sprintf("%d MB and %d descriptors", h.megabytes, h.descriptors)
	}
	return fmt.Sprintf("%d MB, %d descriptors and %d goroutines", h.megabytes, h.descriptors, h.goroutines)
}

// endFlat ends a server that has been through trouble. Once its kernels are reset, it must hold
// no more than a new server with the same kernels.
func (s *soak) endFlat(server *rig.Client, kernels ...string) (string, error) {
	return s.compareWithNew("server", server, nil, func(c *rig.Client) (holdings, error) { return s.endServer(c, kernels) })
}

// endHostFlat does the same for the host that a client is attached to.
func (s *soak) endHostFlat(client *rig.Client, kernels ...string) (string, error) {
	return s.compareWithNew("host", client, shared, func(c *rig.Client) (holdings, error) { return s.endHost(c, kernels) })
}

func (s *soak) compareWithNew(name string, used *rig.Client, flags []string, end func(*rig.Client) (holdings, error)) (string, error) {
	after, err := end(used)
	if err != nil {
		return "", err
	}
	fresh, err := s.serve(flags...)
	if err != nil {
		return "", err
	}
	before, err := end(fresh)
	if err != nil {
		return "", err
	}
	summary := fmt.Sprintf("the %s then held %v (a new one: %v)", name, after, before)
	if after.megabytes > before.megabytes+slack.megabytes ||
		after.descriptors > before.descriptors+slack.descriptors ||
		after.goroutines > before.goroutines+slack.goroutines {
		return "", fmt.Errorf("a leak: %s", summary)
	}
	return summary, nil
}

func resetAndMeasure(client *rig.Client, process rig.Process, kernels []string) (holdings, error) {
	for _, kernel := range append(kernels, "default") {
		// A reset keeps the state before it as `previous`, so give every server the same one.
		for _, code := range []string{"artifact('a.txt', 'a')", ""} {
			if _, err := expect(client, rig.Object{"kernel": kernel, "reset": true, "code": code}, "completed"); err != nil {
				return holdings{}, err
			}
		}
	}
	// The history's writer and ending copies hold descriptors for a moment, and a leak holds them all along.
	descriptors := process.Descriptors()
	for range 10 {
		time.Sleep(20 * time.Millisecond)
		descriptors = min(descriptors, process.Descriptors())
	}
	return holdings{megabytes: process.RSS() / 1e6, descriptors: descriptors}, nil
}

// endHost cannot count goroutines, as a host has no standard error.
func (s *soak) endHost(client *rig.Client, kernels []string) (holdings, error) {
	for _, process := range descendants() {
		if role(process) == "host" {
			held, err := resetAndMeasure(client, process, kernels)
			return held, cmp.Or(err, client.Close(), s.stopHost())
		}
	}
	return holdings{}, errors.New("no host is running")
}

// endServer ends a server by SIGQUIT, on which Go lists its goroutines on standard error.
func (s *soak) endServer(server *rig.Client, kernels []string) (holdings, error) {
	process := rig.Process(server.Pid())
	held, err := resetAndMeasure(server, process, kernels)
	if err != nil {
		return held, err
	}
	logged, err := s.log.Stat()
	if err != nil {
		return held, err
	}
	if err := send(process, syscall.SIGQUIT); err != nil {
		return held, err
	}
	_ = server.Close() // reports the signal
	log, err := os.ReadFile(s.log.Name())
	if err != nil {
		return held, err
	}
	stacks := string(log[logged.Size():])
	held.goroutines = int64(strings.Count(stacks, "\ncreated by ") - strings.Count(stacks, "\ncreated by runtime."))
	if held.goroutines == 0 {
		return held, fmt.Errorf("SIGQUIT brought no goroutine stacks, but %.200q", stacks)
	}
	return held, nil
}
