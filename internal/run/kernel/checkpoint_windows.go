package kernel

import (
	"os"

	"amkernel/internal/run/checkpoint"
)

// Windows has no copies, so a kernel gets no line for one, and writes files.
type (
	chute struct{}
	line  struct{}
)

func (*chute) open() *os.File     { return nil }
func (*chute) close()             {}
func (*chute) sendLine(int) *line { return nil }

func (*process) adopt(*line, int) (checkpoint.Copy, error) { return nil, nil }
