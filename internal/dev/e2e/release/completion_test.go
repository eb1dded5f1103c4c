//go:build linux

package release

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
)

// typist types each line, a Tab and Enter at an interactive shell on a terminal.
const typist = `
import os, pty, signal, sys
signal.alarm(180)
shell, setup, *lines = sys.argv[1:]
pid, terminal = pty.fork()
if pid == 0:
    os.execvp(shell.split()[0], shell.split())
def enter(text, mark):
    os.write(terminal, f"{text}; echo done''{mark}\r".encode())
    seen = b""
    while f"done{mark}".encode() not in seen:
        seen += os.read(terminal, 4096)
enter(setup, "setup")
for number, line in enumerate(lines):
    enter(line + "\t", number)
os.close(terminal)
os.waitpid(pid, 0)`

func TestTabCompletesInRealShells(t *testing.T) {
	for name, shell := range map[string]struct{ command, setup string }{
		"bash":      {"bash --norc", `eval "$(amkernel completion bash)"`},
		"zsh":       {"zsh -f", `autoload compinit; compinit -u; eval "$(amkernel completion zsh)"`},
		"zsh fpath": {"zsh -f", `amkernel completion zsh > ~/_amkernel; fpath=(~ $fpath); autoload compinit; compinit -u`},
		"fish":      {"fish --no-config", `amkernel completion fish | source`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if program, _, _ := strings.Cut(shell.command, " "); exec.Command(program, "-c", "true").Run() != nil {
				t.Skipf("%s is not installed", program)
			}
			m := harness.NewMachine(t)
			m.WriteFile("unique.py", "")
			// This amkernel notes what it is run with, unless that is a request for completions.
			stand := m.WriteFile(filepath.Join(m.Home, "bin", "amkernel"), `#!/bin/sh
case "$*" in "completion "*) exec "$REAL" "$@" ;; esac
echo "$*" >> typed`)
			run(t, "", "chmod", "+x", stand)
			command := exec.Command(harness.Python(t), "-c", typist, shell.command, shell.setup,
				"amkernel compl", "amkernel serve --pyth", "amkernel serve --log-level deb", "amkernel serve --log-level=deb", "amkernel exec -f uni")
			command.Dir = m.Workspace
			m.Env = append(m.Env, "TERM=xterm", "REAL="+harness.Binary(), "PATH="+filepath.Dir(stand)+":"+os.Getenv("PATH"))
			command.Env = m.Env
			output(t, command)
			harness.Contains(t, m.ReadFile("typed"), "completion\nserve --python\nserve --log-level debug\nserve --log-level=debug\nexec -f unique.py\n")
		})
	}
}
