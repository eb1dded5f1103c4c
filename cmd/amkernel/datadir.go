package main

import "amkernel/internal/datadir"

// dataDirFlag is embedded by every command that uses the data directory.
type dataDirFlag struct {
	DataDir string `placeholder:"DIR" help:"Where shared kernels, audit logs and memory are kept (default: the platform's data directory)."`
}

func (f dataDirFlag) dataDir() (string, error) { return datadir.Resolve(f.DataDir) }
