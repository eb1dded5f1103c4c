package artifact

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
)

// PartSize is the most that one Read returns. A larger artifact is read through its manifest.
const PartSize = 4 << 20

// partInfix joins an artifact's URI and the number of one of its parts.
const partInfix = "-part-"

// Content is what a URI serves: an artifact, its manifest or a part.
type Content struct {
	MimeType string
	IsText   bool
	Data     []byte // never nil
}

// Read returns what uri serves, after checking the stored bytes against their hash.
func (s *Store) Read(uri string) (Content, error) {
	l, err := s.lease(uri)
	if err != nil {
		return Content{}, err
	}
	defer func() { _ = l.Close() }()
	if l.Size() > PartSize {
		if err := l.verify(); err != nil {
			return Content{}, err
		}
		data, err := json.Marshal(manifestOf(l.entry))
		return Content{MimeType: ManifestType, IsText: true, Data: data}, err
	}
	data, err := readAll(l, l.Size())
	if err != nil {
		return Content{}, err
	}
	if sha256.Sum256(data) != l.sum {
		return Content{}, ErrCorrupt
	}
	return Content{MimeType: l.mimeType, IsText: travelsAsText(l.mimeType, data), Data: data}, nil
}

// Open returns all the bytes of an artifact or a part, and their number, after
// checking their hash. The artifact is not evicted until the reader is closed.
func (s *Store) Open(uri string) (io.ReadCloser, int64, error) {
	l, err := s.lease(uri)
	if err != nil {
		return nil, 0, err
	}
	if err := l.verify(); err != nil {
		_ = l.Close()
		return nil, 0, err
	}
	return l, l.Size(), nil
}

// A lease is a read under way, of a whole artifact or of one part.
type lease struct {
	*io.SectionReader
	entry    *entry
	sum      digest
	mimeType string
	release  func() error
}

func (l *lease) Close() error { return l.release() }

func (s *Store) lease(uri string) (*lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	whole, number, isPart := strings.Cut(uri, partInfix)
	e := s.entries[whole]
	if e == nil {
		return nil, ErrNotFound
	}
	l := &lease{entry: e, sum: e.blob.sum, mimeType: e.ref.MimeType}
	offset, size := int64(0), e.blob.size
	if isPart {
		index, err := strconv.Atoi(number)
		if err != nil || index < 0 || index >= len(e.blob.parts) || strconv.Itoa(index) != number {
			return nil, ErrNotFound
		}
		l.sum, l.mimeType = e.blob.parts[index], binaryType
		offset, size = e.blob.span(index)
	}
	file, err := e.blob.open()
	if err != nil {
		return nil, err
	}
	l.SectionReader = io.NewSectionReader(file, offset, size)
	s.pin(e, 1)
	e.blob.readers++
	l.release = sync.OnceValue(func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.pin(e, -1)
		e.blob.readers--
		return file.Close()
	})
	return l, nil
}

// verify checks the parts of a large artifact side by side.
func (l *lease) verify() error {
	if l.Size() <= PartSize {
		return check(io.NewSectionReader(l, 0, l.Size()), l.sum)
	}
	var checks errgroup.Group
	checks.SetLimit(runtime.GOMAXPROCS(0))
	for i, sum := range l.entry.blob.parts {
		offset, size := l.entry.blob.span(i)
		checks.Go(func() error { return check(io.NewSectionReader(l, offset, size), sum) })
	}
	return checks.Wait()
}

func check(content io.Reader, sum digest) error {
	hash := sha256.New()
	if _, err := io.Copy(hash, content); err != nil {
		return err
	}
	if digest(hash.Sum(nil)) != sum {
		return ErrCorrupt
	}
	return nil
}

func (b *blob) open() (*os.File, error) {
	info, err := os.Lstat(b.path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, ErrNotFound // a cleaner of temporary files took it
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() != b.size:
		return nil, ErrCorrupt
	}
	return os.Open(b.path)
}

func (b *blob) span(part int) (offset, size int64) {
	offset = int64(part) * PartSize
	return offset, min(PartSize, b.size-offset)
}

func readAll(r io.ReaderAt, size int64) ([]byte, error) {
	data := make([]byte, size)
	_, err := io.ReadFull(io.NewSectionReader(r, 0, size), data)
	return data, err
}

type manifest struct {
	Version          int            `json:"version"`
	Name             string         `json:"name"`
	DeclaredMimeType string         `json:"declaredMimeType"`
	Size             int64          `json:"size"`
	SHA256           string         `json:"sha256"`
	Parts            []manifestPart `json:"parts"`
}

type manifestPart struct {
	URI    string `json:"uri"`
	Offset int64  `json:"offset"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

func manifestOf(e *entry) manifest {
	m := manifest{Version: 1, Name: e.ref.Name, DeclaredMimeType: e.ref.DeclaredMimeType, Size: e.ref.Size, SHA256: e.ref.SHA256}
	for index, sum := range e.blob.parts {
		offset, size := e.blob.span(index)
		m.Parts = append(m.Parts, manifestPart{e.ref.URI + partInfix + strconv.Itoa(index), offset, size, hex.EncodeToString(sum[:])})
	}
	return m
}
