package artifact

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"os"
)

var errFinished = errors.New("the artifact is already finished")

// A Writer streams one artifact to disk. Its first error removes what was
// written and is returned by every later call. It is not safe for concurrent use.
type Writer struct {
	batch        *Batch
	name         string
	declaredMime string
	verified     bool

	file  *os.File
	size  int64 // charged to the store until err is set
	err   error
	whole hash.Hash
	part  hash.Hash // nil during the first part, whose hash is that of the whole so far
	parts []digest
}

// Write adds data to the artifact.
func (w *Writer) Write(data []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	if err := w.batch.store.charge(int64(len(data))); err != nil {
		return 0, w.discard(err)
	}
	for rest := data; len(rest) > 0; {
		if w.size > 0 && w.size%PartSize == 0 {
			w.endPart()
		}
		piece := rest[:min(int64(len(rest)), PartSize-w.size%PartSize)]
		w.whole.Write(piece)
		if w.part != nil {
			w.part.Write(piece)
		}
		w.size += int64(len(piece))
		rest = rest[len(piece):]
	}
	if _, err := w.file.Write(data); err != nil {
		return 0, w.discard(diskError(err))
	}
	return len(data), nil
}

func (w *Writer) endPart() {
	ended := w.part
	if ended == nil {
		ended = w.whole
	}
	w.parts = append(w.parts, digest(ended.Sum(nil)))
	w.part = sha256.New()
}

// Commit makes the artifact readable, evicting the oldest ones if it needs their room.
func (w *Writer) Commit() (Ref, error) {
	if w.err != nil {
		return Ref{}, w.err
	}
	store := w.batch.store
	sum := digest(w.whole.Sum(nil))
	ref := Ref{
		URI: store.prefix + randomID(), Name: w.name, DeclaredMimeType: w.declaredMime,
		MimeType: w.declaredMime, Representation: Raw, Size: w.size, SHA256: hex.EncodeToString(sum[:]),
	}
	var err error
	switch {
	case w.size > PartSize:
		w.endPart()
		ref.MimeType, ref.Representation = ManifestType, Manifest
	case !w.verified:
		ref.MimeType, err = servedType(w.declaredMime, func() ([]byte, error) { return readAll(w.file, w.size) })
	}
	if err == nil {
		err = w.file.Close()
	}
	if err == nil {
		err = store.add(w.batch, ref, &blob{sum: sum, size: w.size, parts: w.parts, path: w.file.Name()})
	}
	if err != nil {
		return Ref{}, w.discard(diskError(err))
	}
	w.finish(errFinished)
	return ref, nil
}

// Abort removes what was written. After Commit it does nothing.
func (w *Writer) Abort() {
	if w.err == nil {
		_ = w.discard(errFinished)
	}
}

func (w *Writer) discard(cause error) error {
	_ = w.file.Close()
	_ = os.Remove(w.file.Name())
	w.finish(cause)
	return cause
}

func (w *Writer) finish(cause error) {
	w.err = cause
	_ = w.batch.store.charge(-w.size)
}

// diskError names the cause without our private path, which means nothing to a model.
func diskError(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("writing to the temporary directory: %w", pathErr.Err)
	}
	return err
}
