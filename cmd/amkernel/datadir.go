package main

import (
	"fmt"

	"amkernel/internal/app"
	"amkernel/internal/proxy"
	"amkernel/internal/system/files"
)

// dataDirFlag is embedded by the commands that keep things in the data directory but run no kernel.
type dataDirFlag struct{ app.DataDirSetting }

// proxyStateDir resolves a --state-dir, which may be empty.
func (f dataDirFlag) proxyStateDir(chosen string) (string, error) {
	if chosen == "" {
		dataDir, err := f.ResolveDataDir()
		return proxy.DefaultStateDir(dataDir), err
	}
	dir, err := files.ExpandPath(chosen)
	if err != nil {
		return "", fmt.Errorf("--state-dir: %w", err)
	}
	return dir, nil
}
