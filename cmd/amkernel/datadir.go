package main

import (
	"fmt"

	"amkernel/internal/datadir"
	"amkernel/internal/proxy"
	"amkernel/internal/userpath"
)

// dataDirFlag is embedded by every command that uses the data directory.
type dataDirFlag struct {
	DataDir string `placeholder:"DIR" help:"Where shared kernels, audit logs and memory are kept (default: the platform's data directory)."`
}

func (f dataDirFlag) dataDir() (string, error) { return datadir.Resolve(f.DataDir) }

// proxyStateDir resolves a --state-dir, which may be empty.
func (f dataDirFlag) proxyStateDir(chosen string) (string, error) {
	if chosen == "" {
		dataDir, err := f.dataDir()
		return proxy.DefaultStateDir(dataDir), err
	}
	dir, err := userpath.Expand(chosen)
	if err != nil {
		return "", fmt.Errorf("--state-dir: %w", err)
	}
	return dir, nil
}
