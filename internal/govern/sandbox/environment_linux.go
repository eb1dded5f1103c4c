package sandbox

import (
	"os"
	"slices"
	"strings"
)

// environment returns the kernel's variables. Those for the dynamic loader come
// as flags instead, because they would also act on bubblewrap, outside the sandbox.
func (s *Sandbox) environment(prepared []string, scratch, python string) (env, flags []string) {
	harmless := []string{"PATH", "LANG", "LANGUAGE", "TZ", "USER", "LOGNAME", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONUTF8", "MPLBACKEND"}
	inherited := os.Environ()
	env = []string{"HOME=" + scratch, "TMPDIR=" + scratch}
	if base := s.userBase(python); base != "" {
		env = append(env, "PYTHONUSERBASE="+base)
	}
	for _, entry := range prepared {
		name, value, _ := strings.Cut(entry, "=")
		ours := !slices.Contains(inherited, entry)
		switch {
		case !ours && !slices.Contains(s.Env, name) && !slices.Contains(harmless, name) && !strings.HasPrefix(name, "LC_"):
		case strings.HasPrefix(name, "LD_"):
			flags = append(flags, "--setenv", name, value)
		default:
			env = append(env, entry)
		}
	}
	return env, flags
}
