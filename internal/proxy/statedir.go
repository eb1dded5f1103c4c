package proxy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"amkernel/internal/mcp/rpcline"
	"amkernel/internal/system/files"
)

// maxStateFile is a line's worth of answer and its wrapping.
const maxStateFile = rpcline.MaxLine + 1024

// DefaultStateDir is where proxies keep their state unless told otherwise.
func DefaultStateDir(dataDir string) string { return filepath.Join(dataDir, "proxy") }

// folder is the private directory of one proxy name, inside the state
// directory. All proxies of that name share it.
type folder string

// openFolder makes the folder. The state directory may be one that the user
// keeps other things in, so an existing one keeps its mode.
func openFolder(stateDir, name string) (folder, error) {
	if stateDir == "" {
		return "", errors.New("there is no data directory")
	}
	path := filepath.Join(stateDir, name)
	for _, dir := range []string{filepath.Clean(stateDir), path} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return "", err
		}
		if err := checkDirectory(dir); err != nil {
			return "", err
		}
	}
	return folder(path), makePrivate(path)
}

func checkDirectory(path string) error {
	info, err := os.Lstat(path)
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a link or a file, not a directory", path)
	}
	return err
}

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

// read returns a regular file's content. It never follows a link or waits on a pipe.
func (f folder) read(name string) ([]byte, error) {
	file, err := os.OpenFile(f.path(name), os.O_RDONLY|noFollow, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxStateFile {
		return nil, errors.New("not a state file")
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return data, err
}

// write replaces the file, or a link of that name, in one step.
// A file torn by a power cut fails its check and is made again.
func (f folder) write(name string, data []byte) error {
	if err := checkDirectory(string(f)); err != nil {
		return err
	}
	return files.ReplaceCache(f.path(name), bytes.NewReader(data))
}

func (f folder) remove(name string) {
	if checkDirectory(string(f)) == nil {
		os.Remove(f.path(name))
	}
}

func (f folder) entries() []os.DirEntry {
	entries, _ := os.ReadDir(string(f)) // a folder that cannot be read holds nothing of use
	return entries
}

const (
	cacheSuffix  = ".cache"
	statusSuffix = ".status"
	lockSuffix   = ".lock"
)
