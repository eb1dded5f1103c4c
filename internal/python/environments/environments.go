// Package environments readies a found interpreter for a kernel: it activates its environment, names the place for the
// packages that the interpreter cannot take, and has uv fetch a Python where there is none.
package environments

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"amkernel/internal/python/interpreter"
)

// InSandbox stands for a folder in a sandbox's own home, which ends with its server and which no other kernel reads.
const InSandbox = "~/.amkernel-environments"

// Overlays returns the folder for a workspace's overlays: virtual environments of ours, one on top of each interpreter
// that must not be changed. The kernel makes them, since only it knows for certain which Python it is.
func Overlays(dataDir, workspace string) string {
	name := []rune(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' || r == '_' {
			return r
		}
		return -1
	}, filepath.Base(workspace)))
	digest := sha256.Sum256([]byte(workspace))
	// Short, for the sake of Windows's limit on a path's length.
	return filepath.Join(dataDir, "environments", fmt.Sprintf("%s-%x", string(name[:min(len(name), 16)]), digest[:5]))
}

// Variables tell kernel_py/amkernel/_packages where the overlays are, if anywhere, and where to look for uv. They are
// variables so that they also reach the pip that a cell's shell command runs.
func Variables(overlays string) []string {
	return []string{"_AMKERNEL_OVERLAYS=" + overlays, "_AMKERNEL_UV_PLACES=" + strings.Join(interpreter.UvPlaces(), string(os.PathListSeparator))}
}
