package app

import (
	"context"
	"io"
	"os"

	"amkernel/internal/python/environments"
	"amkernel/internal/python/interpreter"
	"amkernel/internal/run/kernel"
)

// addEnvironments finds and activates each kernel's Python, and gives it a place for the packages that it cannot take.
func (b *builder) addEnvironments() error {
	b.kernels.FindPython = func(ctx context.Context, workspace string, progress io.Writer) (interpreter.Python, error) {
		if b.Sandboxed() { // where a cell may have written a program called uv
			return interpreter.Find(b.Python, workspace)
		}
		return environments.FindOrFetch(ctx, b.Python, workspace, progress)
	}
	b.kernels.Prepare = append(b.kernels.Prepare, func(l *kernel.Launch) error {
		overlays, inherited := "", os.Environ()
		if b.Sandboxed() {
			overlays, inherited = environments.InSandbox, nil
		} else if dataDir, err := b.ResolveDataDir(); err == nil { // without one, only an install fails
			overlays = environments.Overlays(dataDir, l.Workspace)
		}
		l.Spec.Env = append(l.Spec.Env, environments.Variables(overlays)...)
		if l.Python.Others != "" {
			l.Notices = append(l.Notices, l.Python.Others)
		}
		return environments.Activate(&l.Spec, l.Python, inherited)
	})
	return nil
}
