package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"

	"amkernel/internal/dev/harness/rig"
	"amkernel/internal/run/frame"
)

// The kernel's last four arguments are its pipes; it writes to the second and the fourth.
const scribbleCell = `import os
pipe = int(open("/proc/self/cmdline").read().split("\0")[%d])
os.write(pipe, bytes.fromhex("%x"))`

const eventsPipe, tracePipe = -4, -2

// scribbledPipes has cells write to the kernel's own pipes. The kernel may die of it, but each call
// is answered, the next one never gets a foreign result, and a reset brings a working kernel.
func scribbledPipes(s *soak, times int) (string, error) {
	server, err := s.serve("--interrupt-grace", "0.1")
	if err != nil {
		return "", err
	}
	tally := map[string]int{}
	for round := range s.rounds(times) {
		if _, err := expect(server, rig.Object{"code": "1", "reset": true}, "completed"); err != nil {
			return "", err
		}
		pipe := []int{eventsPipe, eventsPipe, eventsPipe, tracePipe}[s.random.IntN(4)]
		code := fmt.Sprintf(scribbleCell, pipe, scribble(s.random))
		reply, err := expect(server, rig.Object{"code": code, "timeout": 0.2}, "completed", "TimeoutError", "KernelKilled", "KernelCrashed")
		if err != nil {
			return "", err
		}
		tally[outcome(reply)]++
		next, err := expect(server, rig.Object{"code": fmt.Sprint(round)}, "completed", "KernelUnavailable", "KernelKilled", "KernelCrashed")
		if err == nil && outcome(next) == "completed" && string(next.Cell.Result) != fmt.Sprint(round) {
			err = fmt.Errorf("a foreign result: %s", next.Text())
		}
		if err != nil {
			return "", fmt.Errorf("after %q: %w", code, err)
		}
	}
	flat, err := s.endFlat(server)
	return fmt.Sprintf("scribbles by outcome: %s; %s", listCounts(tally), flat), err
}

// scribble returns noise, or a frame that is out of place, cut short, or far shorter than it claims.
func scribble(random *rand.Rand) []byte {
	noise := make([]byte, 1+random.IntN(100))
	for i := range noise {
		noise[i] = byte(random.Uint32())
	}
	heads := []string{"{}", "null", "[]", `{"op":"artifact.put","name":"a"}`, `{"op":"display.image"}`, `{"execution":1,"path":"","pid":-1}`}
	head := heads[random.IntN(len(heads))]
	kind := byte(frame.Ready) + byte(random.IntN(int(frame.Request-frame.Ready)+2))
	claiming := func(bodySize int) []byte {
		prefix := binary.BigEndian.AppendUint64([]byte{'A', 'K', frame.Version, kind}, uint64(len(head))<<32|uint64(bodySize))
		return slices.Concat(prefix, []byte(head), noise)
	}
	whole := claiming(len(noise))
	return [][]byte{noise, whole, whole, whole[:1+random.IntN(len(whole)-1)], claiming(frame.MaxBody), claiming(frame.MaxBody + 1)}[random.IntN(6)]
}
