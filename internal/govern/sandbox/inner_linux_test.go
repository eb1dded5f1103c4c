package sandbox

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

func TestCheckMountedNoticesAnotherFile(t *testing.T) {
	guardOn := func(path string) guard {
		var stat unix.Stat_t
		if err := unix.Stat(path, &stat); err != nil {
			t.Fatal(err)
		}
		return guard{Path: path, Inode: stat.Ino}
	}
	mounted := guardOn("/proc")
	if err := checkMounted([]guard{mounted}); err != nil {
		t.Error(err)
	}
	for what, g := range map[string]guard{
		"another file":   {Path: mounted.Path, Inode: mounted.Inode + 1},
		"no mount":       guardOn(t.TempDir()),
		"a missing file": {Path: filepath.Join(t.TempDir(), "gone"), Hidden: true},
	} {
		if checkMounted([]guard{g}) == nil {
			t.Errorf("%s passed", what)
		}
	}
}

func TestFollowAgreesWithTheSystem(t *testing.T) {
	dir := t.TempDir()
	if err := os.MkdirAll(filepath.Join(dir, "a", "b"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, target := range map[string]string{"deep": "a/b", "up": "deep/..", "absolute": dir + "/up/b/", "loop": "loop"} {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"a", "deep", "up", "absolute", "absolute/../../up"} {
		if want, err := filepath.EvalSymlinks(dir + "/" + name); err != nil || physical(dir+"/"+name) != want {
			t.Errorf("%s is %s, not %s (%v)", name, physical(dir+"/"+name), want, err)
		}
	}
	if _, links := follow(dir + "/loop"); len(links) != 40 {
		t.Errorf("a loop gave %d links", len(links))
	}
}

func FuzzInnerArguments(f *testing.F) {
	f.Add("/project/.git", uint64(7), false)
	f.Add("/a:b -- c\n\xff", uint64(1<<63), true)
	f.Fuzz(func(t *testing.T, path string, inode uint64, isHidden bool) {
		want, rest := inner{[]guard{{path, inode, isHidden}}, []string{path}, "/gate"}, []string{"keeper", "--", path}
		got, next := parseInner(append(want.command("self")[2:], rest...))
		if !reflect.DeepEqual(got, want) || !slices.Equal(next, rest) {
			t.Errorf("%+v came back as %+v, followed by %q", want, got, next)
		}
	})
}
