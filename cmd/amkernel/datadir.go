package main

import (
	"fmt"

	"amkernel/internal/proxy"
	"amkernel/internal/system/files"
)

// dataDirFlag is embedded by every command that uses the data directory.
type dataDirFlag struct {
	DataDir string `placeholder:"DIR" help:"Where shared kernels, audit logs and memory are kept (default: the platform's data directory)."`
}

func (f dataDirFlag) dataDir() (string, error) { return files.DataDir(f.DataDir) }

// proxyStateDir resolves a --state-dir, which may be empty.
func (f dataDirFlag) proxyStateDir(chosen string) (string, error) {
	if chosen == "" {
		dataDir, err := f.dataDir()
		return proxy.DefaultStateDir(dataDir), err
	}
	dir, err := files.ExpandPath(chosen)
	if err != nil {
		return "", fmt.Errorf("--state-dir: %w", err)
	}
	return dir, nil
}
