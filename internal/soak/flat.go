package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"

	"amkernel/internal/harness/rig"
)

// holdings is what a server has in use.
type holdings struct{ megabytes, descriptors, goroutines int64 }

// slack covers what Go's collector has not yet returned, and work that is just ending.
var slack = holdings{megabytes: 40, descriptors: 4, goroutines: 8}

// endFlat ends a server that has been through trouble. Once its kernels are reset, it must hold
// no more than a new server with the same kernels.
func (s *soak) endFlat(server *rig.Client, kernels ...string) (string, error) {
	fresh, err := s.serve()
	if err != nil {
		return "", err
	}
	before, err := s.endAndCount(fresh, kernels)
	if err != nil {
		return "", err
	}
	after, err := s.endAndCount(server, kernels)
	if err != nil {
		return "", err
	}
	summary := fmt.Sprintf("the server then held %d MB, %d descriptors and %d goroutines (a new one: %d, %d, %d)",
		after.megabytes, after.descriptors, after.goroutines, before.megabytes, before.descriptors, before.goroutines)
	if after.megabytes > before.megabytes+slack.megabytes ||
		after.descriptors > before.descriptors+slack.descriptors ||
		after.goroutines > before.goroutines+slack.goroutines {
		return "", fmt.Errorf("a leak: %s", summary)
	}
	return summary, nil
}

// endAndCount ends a server by SIGQUIT, on which Go lists its goroutines on standard error.
func (s *soak) endAndCount(server *rig.Client, kernels []string) (held holdings, err error) {
	for _, kernel := range append(kernels, "default") {
		if _, err := expect(server, rig.Object{"kernel": kernel, "reset": true, "code": "artifact('a.txt', 'a')"}, "completed"); err != nil {
			return held, err
		}
	}
	process := rig.Process(server.Pid())
	held = holdings{megabytes: process.RSS() / 1e6, descriptors: process.Descriptors()}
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
