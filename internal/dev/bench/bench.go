package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"amkernel/internal/dev/harness/rig"
)

// bench is what a section works with. Its helpers end the section on any error.
type bench struct {
	*rig.Site        // the section's own
	amkernel  string // the binary under test
	python    string // the interpreter of every contender
	quick     bool
	cleanups  []func()
}

// failure is the panic that ends a section.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// expect ends the section if a contender did not do its job, as its time would then mean nothing.
func expect[T comparable](what string, got, want T) {
	if got != want {
		check(fmt.Errorf("%s is %v, not %v", what, got, want))
	}
}

// within runs part in a new site, and then ends whatever it started.
func (b bench) within(part func(*bench)) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	b.Site, b.cleanups = must(rig.NewSite("")), nil
	// No peer runs a conda environment's activation scripts, so every contender is told that they have run.
	b.Env = append(b.Env, "CONDA_PREFIX="+filepath.Dir(filepath.Dir(b.python)), "CONDA_SHLVL=1")
	defer func() {
		for _, cleanup := range slices.Backward(b.cleanups) {
			cleanup()
		}
		check(b.Remove())
	}()
	part(&b)
	return nil
}

func (b *bench) cleanup(f func()) { b.cleanups = append(b.cleanups, f) }

// scaled is a count of rounds or the size of a job: n, or a tenth of it in a quick run.
func (b *bench) scaled(n int) int {
	if b.quick {
		return max(1, n/10)
	}
	return n
}

// connect starts any stdio MCP server and does the handshake.
func (b *bench) connect(cmd *exec.Cmd) *rig.Client {
	client := must(rig.Start(cmd))
	b.cleanup(func() { _ = client.Close() })
	check(client.Initialize())
	return client
}

// serve starts `amkernel serve` with more flags and does the handshake.
func (b *bench) serve(flags ...string) *rig.Client {
	cmd := b.Command(b.amkernel, append([]string{"serve", "--python", b.python}, flags...)...)
	cmd.Stderr = os.Stderr
	return b.connect(cmd)
}

// plainPython runs `python -c code` and returns what it printed to a pipe.
func (b *bench) plainPython(code string) string {
	cmd := b.Command(b.python, "-c", code)
	cmd.Stderr = os.Stderr
	return string(must(cmd.Output()))
}

// cell runs code, which must complete.
func cell(server *rig.Client, code string) rig.Cell {
	return must(server.Complete(rig.Object{"code": code}))
}

// treePSS is the memory of a server and all its descendants.
func treePSS(server *rig.Client) size { return size(rig.Sum(rig.Tree(server.Pid()), rig.Process.PSS)) }
