// Command release builds the archives, MCP bundles and npm packages of `make dist`.
// Run it from the repository's root. The same source, version and Go release give the
// same bytes.
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const checksums = "SHA256SUMS"

func main() {
	version := flag.String("version", "", "a semantic version, as bundles require")
	out := flag.String("out", "dist", "the directory to write to")
	registryName := flag.String("registry-name", "", "the server's name in the MCP registry, as NAMESPACE/NAME")
	flag.Parse()
	if err := release(strings.TrimPrefix(*version, "v"), *registryName, *out, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

// release builds each target, such as linux-amd64.
func release(version, registryName, out string, targets []string) error {
	if !regexp.MustCompile(`^\d+\.\d+\.\d+([-+][0-9A-Za-z.+-]+)?$`).MatchString(version) {
		return fmt.Errorf("the version %q is not of the form 1.2.3 or 1.2.3-rc.1", version)
	}
	if !regexp.MustCompile(`^[a-zA-Z0-9.-]+/[a-zA-Z0-9._-]+$`).MatchString(registryName) {
		return fmt.Errorf("the registry name %q is not of the form io.github.OWNER/amkernel", registryName)
	}
	if err := clearEarlier(out); err != nil {
		return err
	}
	var sums strings.Builder
	write := func(outputs ...file) error {
		for _, output := range outputs {
			if err := os.WriteFile(filepath.Join(out, output.name), output.data, output.mode); err != nil {
				return err
			}
			fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(output.data), output.name)
			fmt.Println(filepath.Join(out, output.name))
		}
		return nil
	}
	launcher, launcherErr := launcherPackage(version, registryName)
	entry, entryErr := registryEntry(version, registryName)
	if err := errors.Join(launcherErr, entryErr); err != nil {
		return err
	}
	if err := write(launcher, entry); err != nil {
		return err
	}
	for _, target := range targets {
		outputs, err := pack(version, target)
		if err == nil {
			err = write(outputs...)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
	}
	return os.WriteFile(filepath.Join(out, checksums), []byte(sums.String()), 0o644)
}

// clearEarlier removes what an earlier run listed, and nothing else.
func clearEarlier(out string) error {
	listed, _ := os.ReadFile(filepath.Join(out, checksums))
	for line := range strings.Lines(string(listed)) {
		if _, name, _ := strings.Cut(strings.TrimSpace(line), "  "); strings.HasPrefix(name, "amkernel-") {
			if err := os.Remove(filepath.Join(out, filepath.Base(name))); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return os.MkdirAll(out, 0o755)
}

// pack returns a target's archive, its bundle and, if npm has a name for the target, its npm package.
func pack(version, target string) ([]file, error) {
	goos, goarch, _ := strings.Cut(target, "-")
	binary, err := build(version, goos, goarch)
	if err != nil {
		return nil, err
	}
	licenses, licensesErr := thirdPartyLicenses(goos, goarch)
	manual, manualErr := manualAndCompletions()
	manifest, manifestErr := bundleManifest(version, goos, binary.name)
	if err := errors.Join(licensesErr, manualErr, manifestErr); err != nil {
		return nil, err
	}
	stem := "amkernel-" + version + "-" + target
	write, extension := tarGzip, ".tar.gz"
	if goos == "windows" {
		write, extension = zipped, ".zip"
	}
	archive, archiveErr := write(stem, append(manual, binary, licenses))
	bundle, bundleErr := zipped("", []file{manifest, binary, licenses})
	outputs := []file{{stem + ".mcpb", 0o644, bundle}, {stem + extension, 0o644, archive}}
	if nodePlatforms[goos] != "" && nodeArchitectures[goarch] != "" {
		var tarball file
		tarball, err = platformPackage(version, goos, goarch, binary, licenses)
		outputs = append(outputs, tarball)
	}
	return outputs, errors.Join(archiveErr, bundleErr, err)
}
