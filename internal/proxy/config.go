package proxy

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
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
	StateDir       string
	IgnoreEnv      []string // variables left out of the cache key
	Stderr         *os.File // shared with the child
}

func (c Config) check() error {
	switch {
	case !validName(c.Name):
		return fmt.Errorf("--name %q: use 1 to 64 letters, digits, '_', '.' and '-', starting with a letter or digit", c.Name)
	case len(c.Command) == 0 || c.Command[0] == "":
		return errors.New("no server to run; put its command after --")
	case c.StartupTimeout <= 0:
		return errors.New("--startup-timeout must be above 0")
	}
	return nil
}

func validName(name string) bool {
	const first = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	return name != "" && len(name) <= 64 && strings.Contains(first, name[:1]) && strings.Trim(name, first+"_.-") == ""
}
