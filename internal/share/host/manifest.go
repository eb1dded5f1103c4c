package host

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"amkernel/internal/system/files"
)

const manifestVersion = 1

// A manifest is what a host leaves for its successor. It is absent when there is nothing to resume or report.
type manifest struct {
	Version int `json:"version"`
	// Lineage names a state: it survives a save and a resume, but not a death or a discard.
	Lineage string `json:"lineage"`
	// Saved is false while the host runs, and so after it has died.
	Saved    bool      `json:"saved"`
	Since    time.Time `json:"since"`
	Settings Settings  `json:"settings"`
	Kernels  []string  `json:"kernels,omitempty"`
}

// readManifest returns the zero manifest if there is none.
func (s Share) readManifest() (manifest, error) {
	data, err := os.ReadFile(s.path(manifestFile))
	if errors.Is(err, os.ErrNotExist) {
		return manifest{}, nil
	}
	if err != nil {
		return manifest{}, err
	}
	r, err := parseManifest(data)
	if err != nil {
		return manifest{}, fmt.Errorf("%s %w; `amkernel stop %s --discard` gives up the saved state", s.path(manifestFile), err, s.name)
	}
	return r, nil
}

func parseManifest(data []byte) (r manifest, err error) {
	err = json.Unmarshal(data, &r)
	switch {
	case r.Version > manifestVersion:
		return r, fmt.Errorf("has format version %d, from a newer amkernel", r.Version)
	case err != nil || r.Version != manifestVersion || r.Lineage == "":
		return r, errors.New("is damaged")
	}
	return r, nil
}

func (s Share) writeManifest(r manifest) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return files.Replace(s.path(manifestFile), append(data, '\n'), 0o600)
}

// forget removes the saved state. The caller holds the lock.
func (s Share) forget() error {
	return errors.Join(os.RemoveAll(s.path(savedDir)), os.RemoveAll(s.path(manifestFile)))
}

// holdsState reports whether there is something to resume. A host that died leaves the kernels that it had not loaded.
func (s Share) holdsState(r manifest) bool {
	entries, _ := os.ReadDir(s.path(savedDir))
	return r.Lineage != "" && len(entries) > 0
}

// checkResumable holds saved state to the rules of a running host. Loading it
// runs code, so what a sandboxed kernel saved must not be loaded outside that sandbox.
func (s Share) checkResumable(wanted Settings) error {
	r, err := s.readManifest()
	if err != nil || !s.holdsState(r) {
		return err
	}
	wanted = slices.Clone(wanted)
	for i := range wanted {
		wanted[i].Any = wanted[i].MayChange
	}
	if binding, _ := r.Settings.differences(wanted); len(binding) > 0 {
		return errors.New(refusal("its state was saved with", binding,
			fmt.Sprintf("Pass the same settings, use another name, or give the state up with `amkernel stop %s --discard`", s.name)))
	}
	return nil
}

// SavedSettings returns the settings that a stopped share must be resumed with, if it is one.
func (s Share) SavedSettings() Settings {
	if r, _ := s.readManifest(); s.holdsState(r) {
		return r.Settings
	}
	return nil
}

func refusal(what string, differences []string, advice string) string {
	return fmt.Sprintf("%s other settings: %s. %s", what, strings.Join(differences, "; "), advice)
}
