package interpreter

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const oldestSupported = "3.9"

// version is as much of major, minor and patch as is known.
type version []int

func (v version) tooOld() bool {
	return len(v) > 0 && v[0] == 2 || len(v) > 1 && v[0] == 3 && slices.Compare(v, versionIn(oldestSupported)) < 0
}

func (v version) String() string {
	parts := make([]string, len(v))
	for i, number := range v {
		parts[i] = strconv.Itoa(number)
	}
	return strings.Join(parts, ".")
}

// versionIn reads the first version in a name: python3.12, cpython-3.12.4-linux, or Windows's Python312.
func versionIn(name string) version {
	const digits = "0123456789"
	start := strings.IndexAny(name, digits)
	if start < 0 {
		return nil
	}
	text := name[start:]
	text = text[:len(text)-len(strings.TrimLeft(text, digits+"."))]
	if major, _, _ := strings.Cut(text, "."); len(major) > 1 {
		text = text[:1] + "." + text[1:]
	}
	var v version
	for part := range strings.SplitSeq(text, ".") {
		number, err := strconv.Atoi(part)
		if err != nil {
			break
		}
		v = append(v, number)
	}
	return v
}

// evidentVersion tells a Python's version from the files around it, or returns nil. The kernel checks again as it starts.
func evidentVersion(program string, venv map[string]string) version {
	target, err := filepath.EvalSymlinks(program)
	if err != nil {
		target = program
	}
	name := strings.ToLower(filepath.Base(target))
	if suffix, found := strings.CutPrefix(name, "python"); found && (strings.HasPrefix(suffix, "2") || strings.HasPrefix(suffix, "3.")) {
		if v := versionIn(suffix); len(v) > 1 || v.tooOld() {
			return v
		}
	}
	if recorded := cmp.Or(venv["version"], venv["version_info"]); recorded != "" {
		return versionIn(recorded)
	}
	if strings.HasSuffix(name, ".exe") {
		if libraries := matching(filepath.Dir(target), "python[23][0-9]*.dll"); len(libraries) > 0 {
			return versionIn(filepath.Base(libraries[0]))
		}
	}
	return nil
}
