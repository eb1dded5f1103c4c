package proxy

import (
	"errors"
	"fmt"
	"os"
	"time"

	"amkernel/internal/system/names"
)

// Profile says what an idle child's state is worth.
type Profile string

// The profiles.
const (
	Session     Profile = "session"     // after the first tools/call, pause the child
	Restartable Profile = "restartable" // always end it
)

// Config is one proxy's settings.
type Config struct {
	Name           string
	Command        []string
	Profile        Profile
	Idle           time.Duration // 0: never rest the child
	StartupTimeout time.Duration
	StartupSetting string // what errors call StartupTimeout
	StateDir       string
	IgnoreEnv      []string // variables left out of the cache key
	Stderr         *os.File // shared with the child

	// The rest is for a client in this process.
	Dir     string   // the child's; empty is ours
	Env     []string // the child's; nil is ours
	NoCache bool
	// OnLoss, if set, hears of a child that died holding state, and the session goes on without it. It must not block.
	OnLoss func(reason string)
}

func (c Config) check() error {
	if err := names.Check(c.Name); err != nil {
		return fmt.Errorf("--name %.100q %w", c.Name, err)
	}
	switch {
	case len(c.Command) == 0 || c.Command[0] == "":
		return errors.New("no server to run; put its command after --")
	case c.StartupTimeout <= 0:
		return errors.New("--startup-timeout must be above 0")
	}
	return nil
}
