package app

import (
	"errors"
	"fmt"
	"path/filepath"

	"amkernel/internal/govern/sandbox"
	"amkernel/internal/govern/sandbox/gateway"
	"amkernel/internal/reach"
	"amkernel/internal/run/kernel"
	"amkernel/internal/system/files"
	"amkernel/internal/system/units"
)

type SandboxSettings struct {
	Sandbox    sandbox.Mode `enum:"off,workspace,read-only" default:"off" help:"Confine kernels (Linux): workspace, read-only or off."`
	AllowRead  []string     `placeholder:"PATH" sep:"none" help:"Let sandboxed code read this path too."`
	AllowWrite []string     `placeholder:"PATH" sep:"none" help:"Let sandboxed code write this path too."`
	AllowNet   bool         `help:"Let sandboxed code use the network."`
	AllowHost  []string     `placeholder:"HOST[:PORT]" sep:"none" help:"Let sandboxed code reach this host, which may be a glob, through a proxy."`
	Env        []string     `placeholder:"NAME" help:"Pass this variable into the sandbox."`
	MaxMemory  units.Bytes  `placeholder:"SIZE" help:"Kill a kernel whose processes together hold more memory than this."`
}

// leastMemory is about what Python needs to start.
const leastMemory units.Bytes = 32 << 20

func (s *SandboxSettings) Sandboxed() bool { return s.Sandbox != sandbox.Off }

func (s *SandboxSettings) sandboxRules(workspace string) (sandbox.Rules, error) {
	return sandbox.Rules{Mode: s.Sandbox, AllowRead: s.AllowRead, AllowWrite: s.AllowWrite, AllowNet: s.AllowNet, AllowHost: s.AllowHost, Env: s.Env}.Resolve(workspace)
}

func (b *builder) addSandbox() error {
	if b.MaxMemory > 0 {
		if b.MaxMemory < leastMemory {
			return fmt.Errorf("--max-memory is %v, but Python needs %v to start", b.MaxMemory, leastMemory)
		}
		b.kernels.MaxMemory = int64(b.MaxMemory)
		b.server.InForce = append(b.server.InForce, fmt.Sprintf("Memory limit: %v.", b.MaxMemory))
	}
	if !b.Sandboxed() {
		_, err := b.sandboxRules("")
		return err
	}
	site, err := b.sandboxSite()
	if err != nil {
		return err
	}
	rules, err := b.sandboxRules(site.Workspace)
	if err != nil {
		return err
	}
	if len(rules.AllowHost) > 0 {
		hosts, _ := gateway.ParseHosts(rules.AllowHost) // checked with the rules
		connections := reach.NewConnections(b.governor)
		site.Gateway, b.kernels.Observers = gateway.New(hosts, connections), append(b.kernels.Observers, connections.Observe)
	}
	box, err := sandbox.New(rules, site)
	if err != nil {
		return err
	}
	b.server.Confinement, b.server.Guidance = rules.Summary(), append(b.server.Guidance, rules.Guidance())
	b.closers = append(b.closers, box.Close)
	b.kernels.Workspace = func() (string, error) { return site.Workspace, nil } // the one that was checked
	b.kernels.Prepare = append(b.kernels.Prepare, func(l *kernel.Launch) (err error) {
		l.Intact, err = box.Confine(&l.Spec, sandbox.Launch{Kernel: l.Kernel, Python: l.Python.Path, Package: l.SourceDir, StateDir: l.StateDir})
		return err
	})
	return nil
}

func (b *builder) sandboxSite() (sandbox.Site, error) {
	workspace, workspaceErr := b.kernels.Workspace()
	dataDir, dataErr := b.ResolveDataDir()
	site := sandbox.Site{Workspace: workspace, DataDir: dataDir, TempDir: b.kernels.Temp.Ensure, MaxMemory: b.kernels.MaxMemory}
	for _, file := range append([]string{b.Policy}, b.PrivateFiles...) {
		if path, err := files.ExpandPath(file); file != "" && err == nil {
			path, _ = filepath.Abs(path)
			site.PrivateFiles = append(site.PrivateFiles, path)
		}
	}
	if usual, err := files.DataDir(""); err == nil {
		site.PrivateDirs = []string{usual} // other servers keep their keys there
	}
	return site, errors.Join(workspaceErr, dataErr)
}
