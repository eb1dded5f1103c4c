package main

import (
	"cmp"
	"fmt"
	"strings"

	"amkernel/internal/dev/harness/rig"
)

// fewDescriptors leaves a server only a few descriptors, and then needs them for a kernel's start
// and for storing. Each failure must name its cause, and the server must work once there are more.
func fewDescriptors(s *soak, times int) (string, error) {
	server, err := s.serve()
	if err != nil {
		return "", err
	}
	tally := map[string]int{}
	for round := range s.rounds(times) {
		spare := s.random.Int64N(30) - 10 // a reset frees some first
		usual, err := limitDescriptors(server.Pid(), uint64(max(3, rig.Process(server.Pid()).Descriptors()+spare)))
		if err != nil {
			return "", err
		}
		storing := fmt.Sprintf("print('%d' * 500_000)\nartifact('a.txt', '%[1]d')", round)
		reply, err := expect(server, rig.Object{"code": storing, "reset": s.random.IntN(3) > 0}, "completed", "ArtifactError", "KernelStartError")
		if err == nil && outcome(reply) != "completed" && !strings.Contains(strings.ToLower(reply.Text()), "too many open files") {
			err = fmt.Errorf("the failure does not name its cause: %.2000s", reply.Cell.Error.Message)
		}
		if err != nil {
			return "", fmt.Errorf("with %d spare descriptors: %w", spare, err)
		}
		tally[outcome(reply)]++
		if _, err := limitDescriptors(server.Pid(), usual); err != nil {
			return "", err
		}
		if err := expectStored(server, storing); err != nil {
			return "", err
		}
	}
	flat, err := s.endFlat(server)
	return fmt.Sprintf("calls by outcome: %s; %s", listCounts(tally), flat), err
}

// expectStored runs a cell that floods its output and stores an artifact, and reads both back.
func expectStored(server *rig.Client, code string) error {
	reply, err := expect(server, rig.Object{"code": code}, "completed")
	if err != nil {
		return err
	}
	if len(reply.Cell.Artifacts) != 2 {
		return fmt.Errorf("storing has not recovered: %v, %q", reply.Cell.Artifacts, reply.Cell.Notices)
	}
	return cmp.Or(server.ReadBack(reply.Cell.Artifacts[0]), server.ReadBack(reply.Cell.Artifacts[1]))
}
