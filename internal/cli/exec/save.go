package exec

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"amkernel/internal/output/artifact"
	"amkernel/internal/output/reply"
)

// maxStem leaves room for a number and an extension within the 255 bytes that file systems allow.
const maxStem = 200

// save writes a result's artifacts to the output directory, those listed only in its index too.
func (s shell) save(r *reply.Result) error {
	if s.OutDir == "" {
		return nil
	}
	for _, ref := range r.Artifacts {
		refs := []artifact.Ref{ref}
		if ref.Name == reply.IndexName {
			refs = append(refs, s.indexed(ref)...)
		}
		for _, ref := range refs {
			if err := s.saveArtifact(ref); err != nil {
				return fmt.Errorf("saving %q: %w", ref.Name, err)
			}
		}
	}
	return nil
}

func (s shell) indexed(ref artifact.Ref) (refs []artifact.Ref) {
	var text strings.Builder
	var index struct{ Displays []reply.Display }
	if s.download(&text, ref) != nil || json.Unmarshal([]byte(text.String()), &index) != nil {
		return nil
	}
	for _, d := range index.Displays {
		if d.Artifact != nil {
			refs = append(refs, *d.Artifact)
		}
	}
	return refs
}

func (s shell) saveArtifact(ref artifact.Ref) error {
	file, err := createUnused(s.OutDir, ref.Name)
	if err != nil {
		return err
	}
	if err := errors.Join(s.download(file, ref), file.Close()); err != nil {
		_ = os.Remove(file.Name())
		return err
	}
	fmt.Fprintf(s.Stderr, "[saved %s]\n", file.Name())
	return nil
}

// createUnused never replaces a file, and never leaves dir whatever the cell called its artifact.
func createUnused(dir, name string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	if name = strings.ReplaceAll(name, ":", "_"); !filepath.IsLocal(name) || name != filepath.Base(name) || name == "." {
		name = "artifact"
	}
	extension := filepath.Ext(name)
	if len(extension) > 20 {
		extension = ""
	}
	stem := strings.TrimSuffix(name, extension)
	stem = strings.ToValidUTF8(stem[:min(len(stem), maxStem)], "")
	for n, suffix := 2, ""; ; n, suffix = n+1, fmt.Sprintf("-%d", n) {
		file, err := os.OpenFile(filepath.Join(dir, stem+suffix+extension), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if !errors.Is(err, fs.ErrExist) {
			return file, err
		}
	}
}
