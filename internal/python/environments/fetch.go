package environments

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"amkernel/internal/python/interpreter"
	"amkernel/internal/system/proctree"
)

const fetchTimeout = 10 * time.Minute

// FindOrFetch is interpreter.Find, but on a machine with uv and no Python it has uv install one, and passes on what uv says.
func FindOrFetch(ctx context.Context, choice, workspace string, progress io.Writer) (interpreter.Python, error) {
	python, err := interpreter.Find(choice, workspace)
	if !errors.Is(err, interpreter.ErrNone) {
		return python, err
	}
	uv := interpreter.FindUv()
	if uv == "" {
		return python, err
	}
	fmt.Fprintf(progress, "This computer has no Python, so uv is installing Python %s. That happens once.\n", interpreter.RecommendedVersion)
	if failure := fetch(ctx, uv, progress); failure != nil {
		return python, fmt.Errorf("uv could not install a Python (%w), and amkernel %w", failure, err)
	}
	return interpreter.Find(choice, workspace)
}

func fetch(ctx context.Context, uv string, progress io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	said, output, err := os.Pipe()
	if err != nil {
		return err
	}
	defer said.Close()
	tree, err := proctree.Start(proctree.Spec{
		Path: uv, Args: []string{"python", "install", interpreter.RecommendedVersion}, Stdout: output, Stderr: output,
		Dir: filepath.VolumeName(uv) + string(filepath.Separator), // where no project's uv.toml can name a mirror
		Env: append(os.Environ(), "UV_PYTHON_INSTALL_BIN=0", "UV_PYTHON_INSTALL_REGISTRY=0", "NO_COLOR=1"),
	})
	_ = output.Close()
	if err != nil {
		return err
	}
	defer tree.Close()
	defer context.AfterFunc(ctx, func() { _ = tree.Kill() })()
	var last string
	for lines := bufio.NewScanner(said); lines.Scan(); {
		fmt.Fprintln(progress, lines.Text())
		last = strings.TrimSpace(lines.Text())
	}
	<-tree.Done()
	switch {
	case tree.Exit().Code == 0:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return fmt.Errorf("%v: %s", tree.Exit(), last)
}
