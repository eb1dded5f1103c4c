package audit

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"amkernel/internal/system/files"
)

func (l *Log) keyPath() string { return filepath.Join(l.dir, "key.pem") }

// signingKey makes a key only for an empty log: one that changed midway would leave a log that no key verifies.
func (l *Log) signingKey(lastLine []byte) (ed25519.PrivateKey, error) {
	key, err := l.readKey()
	if lastLine == nil && errors.Is(err, fs.ErrNotExist) {
		return l.createKey()
	}
	if lastLine == nil {
		return key, err
	}
	if err == nil {
		_, err = authenticate(lastLine, key.Public().(ed25519.PublicKey))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot continue from the last record of %s (%w); move the file away to start a new log", l.Path(), err)
	}
	return key, nil
}

func (l *Log) createKey() (ed25519.PrivateKey, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	if err := files.Replace(l.keyPath(), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600); err != nil {
		return nil, err
	}
	return key, nil
}

func (l *Log) readKey() (ed25519.PrivateKey, error) {
	text, err := readKeyFile(l.keyPath())
	if err != nil {
		return nil, err
	}
	if key, ok := decodePEM(text, x509.ParsePKCS8PrivateKey).(ed25519.PrivateKey); ok {
		return key, nil
	}
	return nil, fmt.Errorf("%s holds no Ed25519 private key", l.keyPath())
}

// PublicKey returns the key that verifies this log.
func (l *Log) PublicKey() (ed25519.PublicKey, error) {
	key, err := l.readKey()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no audit key in %s; the first cell under --audit makes one", l.dir)
	}
	if err != nil {
		return nil, err
	}
	return key.Public().(ed25519.PublicKey), nil
}

// LoadPublicKey takes a key in hexadecimal, or the name of a file that holds one so or as PEM.
func LoadPublicKey(keyOrPath string) (ed25519.PublicKey, error) {
	if key := decodePublicKey([]byte(keyOrPath)); key != nil {
		return key, nil
	}
	text, err := readKeyFile(keyOrPath)
	if err != nil {
		return nil, fmt.Errorf("the public key is neither 64 hexadecimal digits nor a readable file: %w", err)
	}
	if key := decodePublicKey(text); key != nil {
		return key, nil
	}
	return nil, fmt.Errorf("%s holds no Ed25519 public key; `amkernel audit key` prints one", keyOrPath)
}

func decodePublicKey(text []byte) ed25519.PublicKey {
	digits := strings.Trim(string(text), "\uFEFF \t\r\n")
	if key, err := hex.DecodeString(digits); err == nil && len(key) == ed25519.PublicKeySize {
		return key
	}
	key, _ := decodePEM(text, x509.ParsePKIXPublicKey).(ed25519.PublicKey)
	return key
}

// decodePEM returns nil for anything that parse does not take.
func decodePEM(text []byte, parse func([]byte) (any, error)) any {
	block, _ := pem.Decode(text)
	if block == nil {
		return nil
	}
	key, _ := parse(block.Bytes)
	return key
}

func readKeyFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 16<<10))
}
