//go:build !linux

package sandbox

import (
	"errors"

	"amkernel/internal/system/proctree"
)

var errUnsupported = errors.New("--sandbox works only on Linux; on this system, run amkernel in a container or virtual machine")

// Sandbox cannot be made on this system.
type Sandbox struct{}

func New(Rules, Site) (*Sandbox, error) { return nil, errUnsupported }

func (*Sandbox) Confine(*proctree.Spec, Launch) (intact func() error, err error) {
	return nil, errUnsupported
}

func (*Sandbox) Close() error { return nil }
