// Command release builds the archives and MCP bundles of `make dist`. Run it
// from the repository's root. The same source, version and Go release give the
// same bytes.
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const checksums = "SHA256SUMS"

func main() {
	version := flag.String("version", "", "a semantic version, as bundles require")
	out := flag.String("out", "dist", "the directory to write to")
	flag.Parse()
	if err := release(strings.TrimPrefix(*version, "v"), *out, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

// release builds each target, such as linux-amd64.
func release(version, out string, targets []string) error {
	if !regexp.MustCompile(`^\d+\.\d+\.\d+([-+][0-9A-Za-z.+-]+)?$`).MatchString(version) {
		return fmt.Errorf("the version %q is not of the form 1.2.3 or 1.2.3-rc.1", version)
	}
	if err := clearEarlier(out); err != nil {
		return err
	}
	var sums strings.Builder
	for _, target := range targets {
		outputs, err := pack(version, target)
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		for _, name := range slices.Sorted(maps.Keys(outputs)) {
			if err := os.WriteFile(filepath.Join(out, name), outputs[name], 0o644); err != nil {
				return err
			}
			fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(outputs[name]), name)
			fmt.Println(filepath.Join(out, name))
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

// pack returns a target's archive and bundle by file name.
func pack(version, target string) (map[string][]byte, error) {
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
	return map[string][]byte{stem + extension: archive, stem + ".mcpb": bundle}, errors.Join(archiveErr, bundleErr)
}
