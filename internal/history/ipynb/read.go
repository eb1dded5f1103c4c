// Package ipynb reads the code of a Jupyter notebook.
package ipynb

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

// MaxBytes is the size of the largest notebook.
const MaxBytes = 256 << 20

// SkipTag marks a cell that is not to run, as it does for nbclient.
const SkipTag = "skip-execution"

// Is reports whether a file's name is that of a notebook.
func Is(path string) bool { return strings.EqualFold(filepath.Ext(path), ".ipynb") }

// source is text that the format lets a notebook cut into lines.
type source string

func (s *source) UnmarshalJSON(text []byte) error {
	var lines []string
	if json.Unmarshal(text, &lines) != nil {
		return json.Unmarshal(text, (*string)(s))
	}
	*s = source(strings.Join(lines, ""))
	return nil
}

type notebook struct {
	Format int `json:"nbformat"`
	Cells  []struct {
		Type     string `json:"cell_type"`
		Source   source
		Metadata struct{ Tags []string }
	}
	Metadata struct {
		Kernelspec struct{ Language string }
		Language   struct{ Name string } `json:"language_info"`
	}
}

// ReadFile is Read for a path.
func ReadFile(path string) ([]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > MaxBytes {
		return nil, fmt.Errorf("%s %w", path, errTooLarge)
	}
	return Read(file, path)
}

var errTooLarge = errors.New("is larger than 256 MiB; clear its outputs")

// Read returns the code cells of a notebook, which errors call by name.
func Read(r io.Reader, name string) (cells []string, err error) {
	text, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	parsed, err := parse(bytes.TrimPrefix(text, []byte("\uFEFF")))
	if err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	for _, cell := range parsed.Cells {
		if cell.Type == "code" && strings.TrimSpace(string(cell.Source)) != "" && !slices.Contains(cell.Metadata.Tags, SkipTag) {
			cells = append(cells, string(cell.Source))
		}
	}
	if cells == nil {
		return nil, fmt.Errorf("%s has no code to run", name)
	}
	return cells, nil
}

func parse(text []byte) (parsed notebook, err error) {
	switch {
	case len(text) > MaxBytes:
		return parsed, errTooLarge
	case !utf8.Valid(text):
		return parsed, errors.New("is not UTF-8, as a notebook must be; save it in that encoding")
	case len(bytes.TrimSpace(text)) == 0:
		return parsed, errors.New("is empty")
	}
	err = json.Unmarshal(text, &parsed)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n"))
		return parsed, fmt.Errorf("is not a notebook, since it is not JSON: line %d: %w", line, err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return parsed, fmt.Errorf("is not a valid notebook: its %s is a JSON %s", strings.ToLower(wrong.Field), wrong.Value)
	}
	switch {
	case err != nil || parsed.Format == 0:
		return parsed, errors.New("is JSON, but not a notebook: it has no nbformat")
	case parsed.Format != 4:
		return parsed, fmt.Errorf("has notebook format %d, and only 4 can be read; `jupyter nbconvert --to notebook` converts it", parsed.Format)
	}
	for _, language := range []string{parsed.Metadata.Kernelspec.Language, parsed.Metadata.Language.Name} {
		if language != "" && !strings.Contains(strings.ToLower(language), "python") {
			return parsed, fmt.Errorf("is a notebook in %.40q, not in Python", language)
		}
	}
	return parsed, nil
}
