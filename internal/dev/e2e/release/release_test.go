//go:build linux

// Package release checks what users get: archives, bundles and an install from source.
package release

import (
	"debug/buildinfo"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"amkernel/internal/dev/harness"
)

const (
	version = "1.2.3-rc.4"
	native  = "linux-" + runtime.GOARCH
	nobody  = 65534
)

func TestMain(m *testing.M) { harness.Main(m) }

func run(t *testing.T, dir string, argv ...string) string {
	t.Helper()
	command := exec.Command(argv[0], argv[1:]...)
	command.Dir = dir
	return output(t, command)
}

func output(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, stdout, &stderr)
	}
	return string(stdout)
}

// publicDir is a directory that another user can enter, unlike t.TempDir.
func publicDir(t *testing.T, mode string) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "release check ")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	run(t, dir, "chmod", mode, ".")
	return dir
}

func clone(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	run(t, dir, "git", "clone", "--quiet", "--depth=1", "file://"+filepath.Dir(harness.Testdata(t)), ".")
	return dir
}

// runsForAnyone runs a cell as an ordinary user, with a read-only home and a bare PATH.
func runsForAnyone(t *testing.T, binary string) {
	t.Helper()
	home := publicDir(t, "555")
	command := exec.Command(binary, "exec", "import os; print(os.getuid() != 0, os.access('.', os.W_OK), 6 * 7)")
	command.Dir, command.Env = home, []string{"HOME=" + home, "PATH=/usr/bin:/bin"}
	if os.Getuid() == 0 {
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	harness.Contains(t, output(t, command), "True False 42")
}

func TestInstallFromAFreshClone(t *testing.T) {
	harness.Need(t, "TEST_RELEASE")
	source, prefix := clone(t), publicDir(t, "755")
	run(t, source, "make", "install", "PREFIX="+prefix)
	if changes := run(t, source, "git", "status", "--porcelain"); changes != "" {
		t.Errorf("building changed the checkout:\n%s", changes)
	}
	away := source + ".moved"
	run(t, "", "mv", source, away)
	runsForAnyone(t, filepath.Join(prefix, "bin", "amkernel"))
	harness.Contains(t, run(t, prefix, "find", "share", "-type", "f"), "completions/amkernel\n", "/_amkernel\n", "/amkernel.fish\n")
	run(t, away, "make", "uninstall", "PREFIX="+prefix)
	if left := run(t, prefix, "find", ".", "-type", "f"); left != "" {
		t.Errorf("uninstall left:\n%s", left)
	}
}

func TestDist(t *testing.T) {
	harness.Need(t, "TEST_RELEASE")
	source := clone(t)
	run(t, source, "make", "dist", "VERSION=v"+version, "TARGETS="+native+" darwin-arm64 windows-amd64")
	dist := filepath.Join(source, "dist")
	stem := filepath.Join(dist, "amkernel-"+version+"-")
	if checked := run(t, dist, "sha256sum", "--check", "SHA256SUMS"); strings.Count(checked, ": OK") != 11 {
		t.Errorf("want an archive, a bundle and an npm package for each of three targets, the launcher and server.json:\n%s", checked)
	}

	t.Run("reproducible", func(t *testing.T) {
		t.Parallel()
		other := clone(t)
		run(t, other, "sh", "-c", `umask 077; chmod -R go= .; TZ=Asia/Tokyo make dist VERSION="$0" TARGETS="$1"`, version, native)
		harness.Contains(t, run(t, dist, "cat", "SHA256SUMS"), run(t, other, "cat", "dist/SHA256SUMS"))
	})
	t.Run("archive", func(t *testing.T) {
		t.Parallel()
		dir := publicDir(t, "755")
		run(t, dir, "tar", "--strip-components=1", "-xzf", stem+native+".tar.gz")
		binary := filepath.Join(dir, "amkernel")
		harness.Contains(t, run(t, dir, binary, "--version"), "amkernel "+version)
		harness.Contains(t, run(t, dir, "cat", "THIRD_PARTY_LICENSES.txt"), "==== github.com/alecthomas/kong ====")
		runsForAnyone(t, binary)
	})
	t.Run("npm", func(t *testing.T) {
		t.Parallel()
		checkNpm(t, dist)
	})
	for _, target := range []string{native, "darwin-arm64", "windows-amd64"} {
		t.Run("bundle "+target, func(t *testing.T) {
			t.Parallel()
			checkBundle(t, stem+target+".mcpb", target)
		})
	}
}

// launchScript prints how the bundle's own library would have a client start it.
const launchScript = `
import {getMcpConfigForManifest} from "@anthropic-ai/mcpb";
import {readFileSync} from "node:fs";
const [extensionPath, workspace] = process.argv.slice(1);
const manifest = JSON.parse(readFileSync(extensionPath + "/manifest.json"));
const userConfig = workspace ? {workspace} : {};
console.log(JSON.stringify(await getMcpConfigForManifest({manifest, extensionPath, userConfig, systemDirs: {}, pathSeparator: "/"})));`

func checkBundle(t *testing.T, bundle, target string) {
	modules := harness.Need(t, "TEST_NODE_MODULES")
	mcpb, dir := filepath.Join(modules, ".bin", "mcpb"), publicDir(t, "755")
	run(t, "", mcpb, "unpack", bundle, dir)
	run(t, dir, mcpb, "validate", "manifest.json")
	var manifest struct {
		Server struct {
			Binary string `json:"entry_point"`
		}
	}
	decode(t, run(t, dir, "cat", "manifest.json"), &manifest)
	info, err := buildinfo.ReadFile(filepath.Join(dir, manifest.Server.Binary))
	if err != nil {
		t.Fatal(err)
	}
	goos, goarch, _ := strings.Cut(target, "-")
	harness.Contains(t, info.String(), "GOOS="+goos, "GOARCH="+goarch, "CGO_ENABLED=0")
	if target != native {
		return
	}

	run(t, dir, "chmod", "a-x", manifest.Server.Binary) // as some clients unpack it
	m := harness.NewMachine(t)
	for setting, workspace := range map[string]string{"": m.Home, m.Workspace: m.Workspace} {
		var launch struct {
			Command string
			Args    []string
			Env     map[string]string
		}
		decode(t, run(t, filepath.Dir(modules), "node", "--input-type=module", "-e", launchScript, dir, setting), &launch)
		command := exec.Command(launch.Command, launch.Args...)
		command.Dir, command.Env = "/", []string{"HOME=" + m.Home, "TMPDIR=" + m.Temp, "PATH=/usr/bin:/bin"}
		for name, value := range launch.Env {
			command.Env = append(command.Env, name+"="+value)
		}
		client := m.Attach(command)
		client.Initialize("test", "2025-11-25", harness.Args{})
		if got := client.Equal("6 * 7", "42").Runtime.WorkingDirectory; got != workspace {
			t.Errorf("the workspace is %s, want %s", got, workspace)
		}
	}
}

func decode(t *testing.T, text string, into any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), into); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
}
