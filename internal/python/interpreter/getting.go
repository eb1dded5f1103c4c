package interpreter

import (
	"path/filepath"
	"slices"
	"strings"

	"amkernel/internal/system/files"
)

// RecommendedVersion is what we install or advise: recent, and old enough for libraries to have wheels.
const RecommendedVersion = "3.13"

// installSteps tells someone who is no programmer how to get Python.
func (s *search) installSteps() string {
	switch s.goos {
	case "windows":
		return `To install it, open the Microsoft Store from the Start menu, search for "Python ` + RecommendedVersion + `" and choose Get; ` +
			"or run the installer from https://www.python.org/downloads/."
	case "darwin":
		return "To install it, download the macOS installer from https://www.python.org/downloads/, open it and follow its steps."
	}
	return "To install it, open a terminal, paste this line and press Enter: `" + s.installCommand() + "`."
}

func (s *search) installCommand() string {
	switch {
	case s.goos == "windows":
		return "winget install Python.Python." + RecommendedVersion
	case s.goos == "darwin" && len(s.having("brew", s.expand("/opt/homebrew/bin", "/usr/local/bin"))) > 0:
		return "brew install python"
	case s.goos == "darwin":
		return "open https://www.python.org/downloads/"
	}
	for _, command := range []string{"apt-get install python3 python3-venv", "dnf install python3 python3-pip", "pacman -S python python-pip",
		"zypper install python3 python3-pip", "apk add python3 py3-pip"} {
		if program, _, _ := strings.Cut(command, " "); len(s.having(program, s.expand("/usr/bin", "/sbin"))) > 0 {
			return "sudo " + command
		}
	}
	return "curl -LsSf https://astral.sh/uv/install.sh | sh" // uv then fetches a Python for us
}

// having returns the paths of a program in those of dirs that have it.
func (s *search) having(program string, dirs []string) (paths []string) {
	for _, dir := range dirs {
		if path := filepath.Join(dir, s.programName(program)); files.Exists(path) && s.checkProgram(path) == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// UvPlaces lists where uv's installers put it. Desktop clients start servers with a PATH that lacks them.
func UvPlaces() []string { return newSearch("").uvPlaces() }

// FindUv returns the path of uv, or "".
func FindUv() string {
	s := newSearch("")
	if paths := s.having("uv", slices.Concat(s.pathDirs(), s.uvPlaces())); len(paths) > 0 {
		return paths[0]
	}
	return ""
}

func (s *search) uvPlaces() []string {
	places := []string{"$UV_INSTALL_DIR", "$XDG_BIN_HOME", "~/.local/bin", "$CARGO_HOME/bin", "~/.cargo/bin", "~/.pixi/bin"}
	if s.goos == "windows" {
		return s.expand(append(places, "$LOCALAPPDATA/Microsoft/WinGet/Links", "$LOCALAPPDATA/Microsoft/WinGet/Packages/astral-sh.uv_*", "~/scoop/shims")...)
	}
	return s.expand(append(places, "/opt/homebrew/bin", "/usr/local/bin", "/opt/local/bin", "/home/linuxbrew/.linuxbrew/bin", "~/.linuxbrew/bin")...)
}
