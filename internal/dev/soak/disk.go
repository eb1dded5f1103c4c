package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"amkernel/internal/dev/harness/rig"
)

const diskBytes = 16 << 20

// mountSmallDisk covers the temporary directory with a small file system that only its command sees.
var mountSmallDisk = []string{"--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o "size=$0" tmpfs "$TMPDIR" && exec "$@"`, fmt.Sprint(diskBytes)}

// fullDisk fills the disk that holds a server's artifacts, checkpoints, audit log and memory.
// Storing fails and says so, the kernel keeps its state, and all works again once there is room.
func fullDisk(s *soak, times int) (string, error) {
	if output, err := s.Command("unshare", append(mountSmallDisk, "true")...).CombinedOutput(); err != nil {
		return fmt.Sprintf("**not run**: it needs a user namespace for a small file system (%v: %s)", err, strings.TrimSpace(string(output))), nil
	}
	server, err := s.connect(s.Command("unshare", append(mountSmallDisk, s.amkernel, "serve", "--audit", "--agent", "soak",
		"--data-dir", filepath.Join(s.Temp, "data"), "--store-bytes", "4MiB", "--checkpoint", "always")...))
	if err != nil {
		return "", err
	}
	disk := filepath.Join(fmt.Sprintf("/proc/%d/root", server.Pid()), s.Temp)
	ballast := filepath.Join(disk, "ballast")
	if _, err := expect(server, rig.Object{"code": "import amkernel, os\nkept = os.urandom(400_000)"}, "completed"); err != nil {
		return "", err
	}
	tally := map[string]int{}
	for round := range s.rounds(times) {
		if err := fill(ballast, s.random.Int64N(3)*s.random.Int64N(100_000)); err != nil {
			return "", err
		}
		for range 8 {
			ended, err := s.storeOnFullDisk(server)
			if err != nil {
				return "", err
			}
			tally[ended]++
		}
		if err := os.Remove(ballast); err != nil {
			return "", err
		}
		recovery := fmt.Sprintf("amkernel.memory['round'] = %d\nprint('%[1]d' * len(kept))\nartifact('a.txt', '%[1]d')", round)
		if err := expectStored(server, recovery); err != nil {
			return "", err
		}
	}
	if err := s.checkAudit(nil, "--data-dir", filepath.Join(disk, "data")); err != nil {
		return "", err
	}
	flat, err := s.endFlat(server)
	return fmt.Sprintf("calls by outcome: %s; %s", listCounts(tally), flat), err
}

// fill leaves about that many bytes free.
func fill(ballast string, free int64) error {
	if err := os.WriteFile(ballast, make([]byte, diskBytes), 0o600); !errors.Is(err, syscall.ENOSPC) {
		return cmp.Or(err, errors.New("the disk did not fill up"))
	}
	info, err := os.Stat(ballast)
	if err != nil {
		return err
	}
	return os.Truncate(ballast, info.Size()-free)
}

// storeOnFullDisk makes a call that needs more room than there is.
func (s *soak) storeOnFullDisk(server *rig.Client) (string, error) {
	needs := []string{
		"print(os.urandom(200_000).hex())",
		"artifact('a.bin', os.urandom(400_000))",
		"amkernel.memory['large'] = os.urandom(200_000).hex()",
		"", // a restore
	}
	need := needs[s.random.IntN(len(needs))]
	reply, err := server.Call(rig.Object{"code": "open('ran', 'w').close()\nlen(kept)\n" + need, "restore": need == ""})
	if err != nil {
		return "", err
	}
	ran := os.Remove(filepath.Join(s.Workspace, "ran")) == nil
	switch ended, text := outcome(reply), strings.ToLower(reply.Text()); {
	case ended == "internal", ended == "NameError", reply.Cell.KernelState == "dead":
		err = errors.New("the kernel's state did not survive")
	case ran == (reply.IsError || ended == "RestoreError"):
		err = fmt.Errorf("the reply belies the cell, which ran: %v", ran)
	case ended == "completed" && reply.Cell.Output.TotalBytes > 0 && reply.Cell.Output.StdoutArtifact == nil && len(reply.Cell.Notices) == 0:
		err = errors.New("output was dropped without a notice")
	case ended != "completed" && !strings.Contains(text, "no space left") && !strings.Contains(text, "no checkpoint"):
		err = errors.New("the failure does not name its cause")
	default:
		return ended, nil
	}
	return "", fmt.Errorf("%q on a full disk: %w: %.2000s", cmp.Or(need, "restore"), err, reply.Text())
}
