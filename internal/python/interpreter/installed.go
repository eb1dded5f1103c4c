package interpreter

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"amkernel/internal/system/files"
)

// installed finds a Python outside any environment, or returns "".
func (s *search) installed() (path, reason string) {
	names := []string{"python3", "python"}
	if s.goos == "windows" {
		names = []string{"python.exe", "python3.exe"}
	}
	onPath := s.pathDirs()
	if path := s.firstUsable(onPath, names...); path != "" {
		return path, "the first usable Python on PATH"
	}
	if s.goos == "windows" {
		launcherDirs := append(s.pathDirs(), s.expand("$LOCALAPPDATA/Programs/Python/Launcher", "$SystemRoot")...)
		if path := s.firstUsable(launcherDirs, "py.exe"); path != "" {
			return path, "the py launcher's default"
		}
	}
	usual := s.usualDirs()
	if path := s.firstUsable(usual, names...); path != "" {
		return path, "found in a usual install place, as PATH has no better one"
	}
	// Long-lived distributions keep an old python3 and install newer ones under their full names.
	for _, dir := range append(onPath, usual...) {
		for _, program := range matching(dir, "python3.*[0-9]") {
			if path := s.firstUsable([]string{dir}, filepath.Base(program)); path != "" {
				return path, "the newest Python in " + dir + ", as no python3 is usable"
			}
		}
	}
	return "", ""
}

func (s *search) firstUsable(dirs []string, names ...string) string {
	for _, dir := range dirs {
		for _, name := range names {
			candidate := filepath.Join(dir, name)
			path, err := s.usable(candidate)
			if err == nil {
				return path
			}
			if files.Exists(candidate) && !errors.Is(err, errMissing) && !errors.Is(err, errPyenvSystem) {
				s.passOver(candidate, err)
			}
		}
	}
	return ""
}

// pathDirs lists PATH without its relative entries, which would run whatever the current directory holds,
// and on macOS without /usr/bin, whose old Python is the last resort.
func (s *search) pathDirs() []string {
	return slices.DeleteFunc(filepath.SplitList(s.getenv("PATH")), func(dir string) bool {
		return !filepath.IsAbs(dir) || s.goos == "darwin" && filepath.Clean(dir) == s.root+"/usr/bin"
	})
}

// usualDirs lists where installers put Python, best first. Desktop clients start servers with a PATH that lacks them.
func (s *search) usualDirs() []string {
	perUser := []string{"~/.local/bin", "~/.pyenv/shims", "~/miniforge3/bin", "~/miniconda3/bin", "~/anaconda3/bin",
		"$UV_PYTHON_INSTALL_DIR/cpython-3*/bin", "$XDG_DATA_HOME/uv/python/cpython-3*/bin", "~/.local/share/uv/python/cpython-3*/bin",
		"~/.pyenv/versions/3*/bin"}
	switch s.goos {
	case "windows":
		return s.expand("$LOCALAPPDATA/Programs/Python/Python3*", "$LOCALAPPDATA/Python/pythoncore-3*", "$ProgramFiles/Python3*",
			"$LOCALAPPDATA/Microsoft/WindowsApps/PythonSoftwareFoundation.Python.3*", "~/miniforge3", "~/miniconda3", "~/anaconda3",
			"$UV_PYTHON_INSTALL_DIR/cpython-3*", "$APPDATA/uv/python/cpython-3*", "~/.pyenv/pyenv-win/versions/3*")
	case "darwin":
		return s.expand(slices.Concat([]string{"/opt/homebrew/bin", "/usr/local/bin", "/Library/Frameworks/Python.framework/Versions/3*/bin",
			"/opt/local/bin"}, perUser, []string{"/opt/miniconda3/bin", "/opt/anaconda3/bin", "/usr/bin"})...)
	}
	return s.expand(slices.Concat([]string{"/usr/local/bin", "/usr/bin", "/bin", "/run/current-system/sw/bin"}, perUser,
		[]string{"/home/linuxbrew/.linuxbrew/bin", "/opt/conda/bin"})...)
}

// expand turns places into directories. A place starts at /, ~ or a $VARIABLE; its other elements may be patterns.
func (s *search) expand(places ...string) []string {
	var all []string
	for _, place := range places {
		elements := strings.Split(place, "/")
		start := s.root + "/"
		if elements[0] == "~" {
			start = s.home
		} else if variable, found := strings.CutPrefix(elements[0], "$"); found {
			start = s.getenv(variable)
		}
		if !filepath.IsAbs(start) && start != "/" {
			continue
		}
		dirs := []string{start}
		for _, element := range elements[1:] {
			var next []string
			for _, dir := range dirs {
				if strings.Contains(element, "*") {
					next = append(next, matching(dir, element)...)
				} else {
					next = append(next, filepath.Join(dir, element))
				}
			}
			dirs = next
		}
		all = append(all, dirs...)
	}
	return all
}

// matching lists the entries of dir that match a pattern, the highest version first.
func matching(dir, pattern string) []string {
	entries, _ := os.ReadDir(dir)
	var paths []string
	for _, entry := range entries {
		if matched, _ := filepath.Match(pattern, entry.Name()); matched {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	slices.SortStableFunc(paths, func(a, b string) int {
		return slices.Compare(versionIn(filepath.Base(b)), versionIn(filepath.Base(a)))
	})
	return paths
}

func (s *search) programName(name string) string {
	if s.goos == "windows" && !strings.EqualFold(filepath.Ext(name), ".exe") {
		return name + ".exe"
	}
	return name
}
