package interpreter

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"amkernel/internal/system/files"
)

var (
	errMissing   = errors.New("no such file")
	errXcodeStub = errors.New("it only offers to install Xcode's tools")
	errStoreStub = errors.New("it only opens the Microsoft Store")
)

// usable sees through shims and launchers, and refuses a program that evidently cannot run a kernel.
func (s *search) usable(path string) (string, error) {
	if err := s.checkProgram(path); err != nil {
		return "", err
	}
	path, err := s.throughPyenv(path)
	if err != nil {
		return "", err
	}
	if s.goos == "windows" && strings.EqualFold(filepath.Base(path), "py.exe") {
		if path, err = s.askLauncher(path); err != nil {
			return "", err
		}
	}
	settings := venvSettings(path)
	// On Windows a virtual environment's python.exe is not a link, but it needs the original just as much.
	if home := settings["home"]; s.goos == "windows" && home != "" && !files.Exists(home) {
		return "", fmt.Errorf("it was made from a Python in %s, which is gone", home)
	}
	if found := evidentVersion(path, settings); found.tooOld() {
		return "", fmt.Errorf("it is Python %s, and amkernel needs %s or later", found, oldestSupported)
	}
	return path, nil
}

func (s *search) checkProgram(path string) error {
	info, err := os.Stat(path)
	switch {
	case s.isStoreAlias(path) && files.Exists(path):
		// The Store's aliases are reparse points that only CreateProcess follows. A real Python has a folder beside them.
		if len(matching(filepath.Dir(path), "PythonSoftwareFoundation.Python*")) == 0 {
			return errStoreStub
		}
		return nil
	case errors.Is(err, fs.ErrNotExist):
		if err := danglingLink(path); err != nil {
			return err
		}
		return errMissing
	case err != nil:
		return errors.Unwrap(err)
	case info.IsDir():
		return errMissing
	case s.goos != "windows" && info.Mode()&0o111 == 0:
		return errors.New("it is not executable")
	case s.goos == "darwin" && path == s.root+"/usr/bin/python3" && !s.hasXcodePython():
		return errXcodeStub
	}
	return nil
}

func (s *search) isStoreAlias(path string) bool {
	return s.goos == "windows" && strings.EqualFold(filepath.Base(filepath.Dir(path)), "WindowsApps")
}

// hasXcodePython reports whether macOS's /usr/bin/python3 has a Python to hand over to. Without one it opens a dialog.
func (s *search) hasXcodePython() bool {
	for _, developer := range []string{
		s.getenv("DEVELOPER_DIR"),
		s.root + "/var/db/xcode_select_link",
		s.root + "/Applications/Xcode.app/Contents/Developer",
		s.root + "/Library/Developer/CommandLineTools",
	} {
		if developer != "" && files.Exists(filepath.Join(developer, "usr/bin/python3")) {
			return true
		}
	}
	return false
}
