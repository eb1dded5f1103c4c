package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"amkernel/internal/system/files"
)

// systemView holds what every program needs.
func systemView() *view {
	v := &view{freed: map[string]bool{}, mounts: map[string]mount{
		"/proc":    {access: processes},
		"/dev":     {access: devices},
		"/dev/shm": {access: memory},
		"/tmp":     {access: memory},
	}}
	for _, path := range []string{
		"/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/gnu/store", "/home/linuxbrew/.linuxbrew",
		"/var/cache/fontconfig", "/sys/devices/system/cpu", "/sys/devices/system/node",
	} {
		v.show(path)
	}
	return v
}

// grantedView adds what the operator has opened.
func (s *Sandbox) grantedView() *view {
	v := systemView()
	if s.home != "" && s.home != "/" && v.visible(s.home) && !slices.Contains(v.paths(), s.home) {
		v.hide(s.home) // it lies among the system's files
	}
	if s.AllowNet {
		v.show("/etc/resolv.conf") // often a link into /run
	}
	workspace := v.resolve(s.site.Workspace)
	if s.Mode == Workspace {
		v.mounts[workspace] = mount{access: writable}
	}
	for _, path := range s.AllowWrite {
		// A project's link is only freed. Following it would let a cell choose what the next server opens.
		named := filepath.Join(physical(filepath.Dir(path)), filepath.Base(path))
		isLink := named != physical(path)
		if slices.Contains(projectNames(), filepath.Base(path)) && v.writable(named) && (isLink || filepath.Dir(named) == workspace) {
			v.freed[named] = true
			continue
		}
		if actual := v.resolve(path); files.Exists(actual) {
			v.freed[actual] = true
			v.pin(actual, mount{access: writable, sockets: true})
		}
	}
	v.show(s.site.Workspace)
	for _, path := range s.AllowRead {
		v.show(path)
	}
	for _, name := range certificateVariables() {
		if path := os.Getenv(name); len(s.AllowHost) > 0 && filepath.IsAbs(path) {
			v.show(path)
		}
	}
	return v
}

// kernelView is the whole view for one kernel, and the path in it of the scratch directory.
func (s *Sandbox) kernelView(launch Launch) (v *view, scratch string, err error) {
	v = s.grantedView()
	if err := v.check(); err != nil {
		return nil, "", err
	}
	workspace := physical(s.site.Workspace)
	if s.Mode == Workspace {
		if err := s.placeholders.put(workspace, v.freed, s.self); err != nil {
			return nil, "", err
		}
	}
	s.addInterpreter(v, launch.Python)
	for _, path := range []string{launch.Package, s.self} {
		v.show(path)
		v.protect(path)
	}
	v.protect(filepath.Dir(launch.Package)) // other versions of the Python side
	s.protectOutsideTools(v, workspace)
	temp, err := s.site.TempDir()
	if err == nil {
		err = s.hideSecrets(v, temp)
	}
	if err == nil {
		scratch, err = addScratch(v, temp, launch.StateDir)
	}
	if err != nil {
		return nil, "", err
	}
	v.hideSockets()
	if len(s.AllowHost) > 0 {
		if v.gate, err = s.openGate(v, launch.Kernel); err != nil {
			return nil, "", fmt.Errorf("opening the way to the allowed hosts: %w", err)
		}
	}
	v.sealSkeletons()
	return v, scratch, v.check()
}

func (s *Sandbox) hideSecrets(v *view, temp string) error {
	for _, dir := range append(slices.Clip(s.site.PrivateDirs), temp) {
		if v.visible(physical(dir)) {
			if err := os.MkdirAll(dir, 0o700); err != nil {
				return err
			}
		}
		v.hide(dir)
	}
	for _, file := range s.site.PrivateFiles {
		if actual := physical(file); v.visible(actual) && !files.Exists(actual) {
			return fmt.Errorf("%s is missing, so it cannot be kept from the kernel", file)
		}
		v.hide(file)
	}
	if os.Geteuid() != 0 {
		return nil
	}
	// Root owns the system's secrets, and needs no capability to read what it owns.
	return filepath.WalkDir("/etc", func(path string, entry fs.DirEntry, _ error) error {
		if entry == nil || !entry.IsDir() && !entry.Type().IsRegular() {
			return nil
		}
		if info, err := entry.Info(); err == nil && info.Mode()&0o004 == 0 && v.visible(path) && !s.names(path) {
			v.mounts[path] = mount{access: hidden, isFile: !entry.IsDir()}
		}
		return nil
	})
}

func (s *Sandbox) names(path string) bool {
	return slices.Contains(s.AllowRead, path) || slices.Contains(s.AllowWrite, path)
}

// addScratch gives the kernel its state directory, and a directory on disk that outlasts a reset.
func addScratch(v *view, temp, stateDir string) (scratch string, err error) {
	source := filepath.Join(temp, "sandbox")
	if err := errors.Join(os.MkdirAll(source, 0o700), os.MkdirAll(stateDir, 0o700)); err != nil {
		return "", err
	}
	v.mounts[v.resolve(stateDir)] = mount{access: writable}
	// A short path leaves room for the sockets that multiprocessing makes in it.
	// No mount may lie below it, as a cell could then swap the mount point for a link.
	scratch = physical("/var/tmp")
	if v.writable(scratch) || slices.ContainsFunc(v.paths(), func(path string) bool { return within(path, scratch) }) {
		scratch = physical(source)
	}
	v.mounts[scratch] = mount{access: writable, source: source}
	return scratch, nil
}

// hideSockets covers the sockets that outside programs now listen on, since a
// read-only mount does not stop a connection. Landlock covers later ones, where it can.
func (v *view) hideSockets() {
	table, _ := os.ReadFile("/proc/net/unix")
	for line := range strings.Lines(string(table)) {
		_, path, found := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		if !found {
			continue
		}
		actual := physical("/" + path)
		if _, m := v.above(actual); !v.visible(actual) || m.sockets {
			continue
		}
		if info, err := os.Lstat(actual); err == nil && info.Mode().Type() == fs.ModeSocket {
			v.mounts[actual] = mount{access: hidden, isFile: true}
		}
	}
}

// socketPlaces are the host's paths whose sockets the operator has opened.
func (v *view) socketPlaces() []string {
	return slices.DeleteFunc(v.paths(), func(path string) bool { return !v.mounts[path].sockets })
}

// sealSkeletons makes the directories that lead to a mount inside /tmp
// read-only. A write beside the workspace should fail, not vanish.
func (v *view) sealSkeletons() {
	for _, path := range v.paths() {
		if top, outer := v.above(filepath.Dir(path)); outer.access == memory && filepath.Dir(path) != top {
			first, _, _ := strings.Cut(path[len(top)+1:], "/")
			v.mounts[filepath.Join(top, first)] = mount{access: hidden}
		}
	}
}
