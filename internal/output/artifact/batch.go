package artifact

import (
	"crypto/sha256"
	"io"
)

// A Ref describes a stored artifact. Size and SHA256 are those of the whole artifact.
type Ref struct {
	URI              string `json:"uri"`
	Name             string `json:"name"`
	DeclaredMimeType string `json:"declaredMimeType"`
	MimeType         string `json:"mimeType"`
	Representation   string `json:"representation"`
	Size             int64  `json:"size"`
	SHA256           string `json:"sha256"`
}

// The values of Ref.Representation.
const (
	Raw      = "raw"
	Manifest = "manifest"
)

// A Batch is the artifacts of one call, none of which is evicted before Release.
// It is safe for concurrent use.
type Batch struct {
	store *Store

	// Guarded by the store's lock.
	entries  []*entry
	released bool
}

// NewBatch returns an empty batch.
func (s *Store) NewBatch() *Batch { return &Batch{store: s} }

// Release lets the batch's artifacts be evicted, those committed later too. It is idempotent.
func (b *Batch) Release() {
	b.store.mu.Lock()
	defer b.store.mu.Unlock()
	for _, e := range b.entries {
		b.store.pin(e, -1)
	}
	b.entries, b.released = nil, true
}

// Create starts an artifact, which the caller must Commit or Abort.
// An empty declaredMime means application/octet-stream.
func (b *Batch) Create(name, declaredMime string) (*Writer, error) {
	if declaredMime == "" {
		declaredMime = binaryType
	}
	if err := CheckName(name); err != nil {
		return nil, err
	}
	if err := CheckMimeType(declaredMime); err != nil {
		return nil, err
	}
	file, err := b.store.createFile()
	if err != nil {
		return nil, diskError(err)
	}
	return &Writer{batch: b, name: name, declaredMime: declaredMime, file: file, whole: sha256.New()}, nil
}

// Put stores all of r. After an error, part of r may be unread.
func (b *Batch) Put(name, declaredMime string, r io.Reader) (Ref, error) {
	w, err := b.Create(name, declaredMime)
	if err != nil {
		return Ref{}, err
	}
	defer w.Abort()
	if _, err := io.Copy(w, r); err != nil {
		return Ref{}, err
	}
	return w.Commit()
}

// PutPicture is Put for an image that picture.Prepare has found to be of mimeType. It saves decoding it again.
func (b *Batch) PutPicture(name, mimeType string, data []byte) (Ref, error) {
	w, err := b.Create(name, mimeType)
	if err != nil {
		return Ref{}, err
	}
	w.verified = true
	_, _ = w.Write(data) // Commit repeats the error
	return w.Commit()
}
