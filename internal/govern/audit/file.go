package audit

import (
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// Open opens a copy of a log for reading, or this log if path is empty.
func (l *Log) Open(path string) (*os.File, error) {
	file, err := os.Open(cmp.Or(path, l.Path()))
	if path == "" && errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no audit log in %s; a server writes one under --audit", l.dir)
	}
	return file, err
}

// VerifyFile is Verify with its inputs as a person gives them. An empty path or key means this log's own.
func (l *Log) VerifyFile(path, keyOrPath, head string) (Summary, error) {
	head = strings.ToLower(strings.TrimSpace(head))
	if hash, err := hex.DecodeString(head); err != nil || head != "" && len(hash) != sha256.Size {
		return Summary{}, errors.New("a head is 64 hexadecimal digits, as `amkernel audit verify` prints it")
	}
	file, err := l.Open(path)
	if err != nil {
		return Summary{}, err
	}
	defer file.Close()
	var key ed25519.PublicKey
	if keyOrPath == "" {
		key, err = l.PublicKey()
	} else {
		key, err = LoadPublicKey(keyOrPath)
	}
	if err != nil {
		return Summary{}, err
	}
	return Verify(file, key, head)
}
