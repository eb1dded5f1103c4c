package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"amkernel/internal/govern/sandbox"
	"amkernel/internal/run/kernel"
	"amkernel/internal/system/files"
	"amkernel/internal/system/units"
)

type sandboxFlags struct {
	Sandbox    sandbox.Mode `enum:"off,workspace,read-only" default:"off" help:"Confine kernels (Linux): workspace, read-only or off."`
	AllowRead  []string     `placeholder:"PATH" sep:"none" help:"Let sandboxed code read this path too."`
	AllowWrite []string     `placeholder:"PATH" sep:"none" help:"Let sandboxed code write this path too."`
	AllowNet   bool         `help:"Let sandboxed code use the network."`
	Env        []string     `placeholder:"NAME" help:"Pass this variable into the sandbox."`
	MaxMemory  units.Bytes  `placeholder:"SIZE" help:"Kill a kernel whose processes together hold more memory than this."`

	PrivateFiles []string `kong:"-"`
}

// leastMemory is about what Python needs to start.
const leastMemory units.Bytes = 32 << 20

// keepFromKernels names files of ours that a sandboxed kernel must not reach. Call it before newEngine.
func (f *sandboxFlags) keepFromKernels(paths ...string) {
	for _, file := range paths {
		if path, err := files.ExpandPath(file); file != "" && err == nil {
			path, _ = filepath.Abs(path)
			f.PrivateFiles = append(f.PrivateFiles, path)
		}
	}
}

func (f *sandboxFlags) sandboxRules(workspace string) (sandbox.Rules, error) {
	return sandbox.Rules{Mode: f.Sandbox, AllowRead: f.AllowRead, AllowWrite: f.AllowWrite, AllowNet: f.AllowNet, Env: f.Env}.Resolve(workspace)
}

func (f *sandboxFlags) applySandbox(e *engine) error {
	if f.MaxMemory > 0 {
		if f.MaxMemory < leastMemory {
			return fmt.Errorf("--max-memory is %v, but Python needs %v to start", f.MaxMemory, leastMemory)
		}
		e.kernels.MaxMemory = int64(f.MaxMemory)
		e.InForce = append(e.InForce, fmt.Sprintf("Memory limit: %v.", f.MaxMemory))
	}
	if f.Sandbox == sandbox.Off {
		_, err := f.sandboxRules("")
		return err
	}
	site, err := f.sandboxSite(e)
	if err != nil {
		return err
	}
	rules, err := f.sandboxRules(site.Workspace)
	if err != nil {
		return err
	}
	box, err := sandbox.New(rules, site)
	if err != nil {
		return err
	}
	e.Confinement, e.Guidance = rules.Summary(), append(e.Guidance, rules.Guidance())
	e.closers = append(e.closers, box.Close)
	e.kernels.Workspace = func() (string, error) { return site.Workspace, nil } // the one that was checked
	e.kernels.Confine = func(l *kernel.Launch) (err error) {
		l.Intact, err = box.Confine(&l.Spec, sandbox.Launch{Python: l.Python.Path, Package: l.SourceDir, StateDir: l.StateDir})
		return err
	}
	return nil
}

func (f *sandboxFlags) sandboxSite(e *engine) (sandbox.Site, error) {
	f.keepFromKernels(e.common.Config, e.common.LogFile, e.flags.Policy)
	workspace, workspaceErr := e.kernels.Workspace()
	dataDir, dataErr := e.flags.dataDir()
	site := sandbox.Site{Workspace: workspace, DataDir: dataDir, PrivateFiles: f.PrivateFiles, TempDir: e.kernels.Temp.Ensure}
	if usual, err := files.DataDir(""); err == nil {
		site.PrivateDirs = []string{usual} // other servers keep their keys there
	}
	return site, errors.Join(workspaceErr, dataErr)
}
