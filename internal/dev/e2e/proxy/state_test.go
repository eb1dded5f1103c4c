//go:build unix

package proxy_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"amkernel/internal/dev/harness"
)

func (s *site) stateFiles(pattern string) []string {
	files, _ := filepath.Glob(filepath.Join(s.stateDir(), "child", pattern))
	return files
}

func TestStateIsPrivateAndHoldsNoPayload(t *testing.T) {
	s := newSite(t)
	s.Env = append(s.Env, "TOKEN=secret-value")
	s.command = append(s.command, "secret-argument")
	c := s.launch()
	c.Initialize("secret-client", "2025-11-25", args{})
	c.tools()
	c.call("argv", args{})
	c.call("nothing", args{"text": "secret-payload"})
	c.awaitIdle()
	equal(t, "cache files", len(s.stateFiles("*.cache")), 2)
	err := filepath.Walk(s.stateDir(), func(path string, info fs.FileInfo, err error) error {
		switch {
		case err != nil: // a draft that has been renamed
		case info.IsDir():
			equal(t, path, info.Mode().Perm(), 0o700)
		default:
			equal(t, path, info.Mode().Perm(), 0o600)
			equal(t, path+" holds a secret", strings.Contains(path+s.ReadFile(path), "secret"), false)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestDamagedCacheIsAMiss(t *testing.T) {
	rewrite := func(change func(string) string) func(*site, string) error {
		return func(s *site, path string) error { return os.WriteFile(path, []byte(change(s.ReadFile(path))), 0o600) }
	}
	for name, damage := range map[string]func(*site, string) error{
		"empty":     rewrite(func(string) string { return "" }),
		"cut short": rewrite(func(text string) string { return text[:len(text)/2] }),
		"altered":   rewrite(func(text string) string { return strings.Replace(text, "first", "wrong", 1) }),
		"newer":     rewrite(func(text string) string { return strings.Replace(text, `"version":1`, `"version":2`, 1) }),
		"a pipe":    func(_ *site, path string) error { return errors.Join(os.Remove(path), syscall.Mkfifo(path, 0o600)) },
		"a link": func(s *site, path string) error {
			target := filepath.Join(s.Workspace, "target")
			return errors.Join(os.Rename(path, target), os.Symlink(target, path))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.warm()
			if err := damage(s, s.stateFiles("*-tools-*")[0]); err != nil {
				t.Fatal(err)
			}
			target := s.ReadFile("target")
			s.script(args{"tools": []string{"new"}})
			for range 2 {
				c := s.connect()
				equal(t, "tools", c.tools(), "new")
				c.Close()
				s.expectStarts(1)
			}
			equal(t, "the link's target", s.ReadFile("target"), target)
		})
	}
}

func TestLinkedStateDirectoryIsNotUsed(t *testing.T) {
	for name, link := range map[string]string{"state directory": "", "the name's folder": "child"} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			link := filepath.Join(s.stateDir(), link)
			if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), os.Symlink(s.Temp, link)); err != nil {
				t.Fatal(err)
			}
			c := s.connect()
			c.call("nothing", args{})
			c.Close()
			harness.Contains(t, c.Stderr(), "without a cache", "is a link")
			written, _ := os.ReadDir(s.Temp)
			equal(t, "files behind the link", len(written), 0)
		})
	}
}
