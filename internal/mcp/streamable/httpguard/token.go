package httpguard

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"amkernel/internal/system/files"
)

const (
	maxTokenFile   = 4096
	minRemoteToken = 16
)

// loadToken reads the token, after making a random one if the file is missing.
func loadToken(path string, loopback bool) (string, error) {
	data, err := files.ReadText(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = createToken(path); err == nil {
			data, err = files.ReadText(path)
		}
	}
	if err != nil {
		return "", err
	}
	token, err := parseToken(string(data))
	if err != nil {
		return "", fmt.Errorf("%w; remove the file to have a token made", err)
	}
	if !loopback && len(token) < minRemoteToken {
		return "", fmt.Errorf("a token that guards a network address needs at least %d characters; remove the file to have one made", minRemoteToken)
	}
	return token, nil
}

func readableByOthers(path string) bool {
	info, err := os.Stat(path)
	return err == nil && runtime.GOOS != "windows" && info.Mode().Perm()&0o044 != 0
}

func parseToken(text string) (string, error) {
	token := strings.TrimSpace(text)
	switch {
	case len(text) > maxTokenFile:
		return "", fmt.Errorf("it is longer than %d bytes", maxTokenFile)
	case token == "":
		return "", errors.New("it is empty")
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", errors.New("it must hold one word of ASCII characters and nothing else")
	}
	return token, nil
}

// createToken leaves servers that start together with the same whole token.
func createToken(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return files.Create(path, []byte(rand.Text()+"\n"), 0o600)
}
