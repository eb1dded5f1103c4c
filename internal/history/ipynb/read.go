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
	"strings"
	"unicode/utf8"
)

// MaxBytes is the size of the largest notebook.
const MaxBytes = 256 << 20

const (
	maxCells       = 20_000
	maxSourceBytes = 8 << 20 // of one cell, as JSON
)

// SkipTag marks a cell that is not to run, as it does for nbclient.
const SkipTag = "skip-execution"

// Is reports whether a file's name is that of a notebook.
func Is(path string) bool { return strings.EqualFold(filepath.Ext(path), ".ipynb") }

// source is text that the format lets a notebook cut into lines.
type source string

func (s *source) UnmarshalJSON(text []byte) error {
	if len(text) > maxSourceBytes {
		return errLargeCell
	}
	var lines []string
	if json.Unmarshal(text, &lines) != nil {
		return json.Unmarshal(text, (*string)(s))
	}
	*s = source(strings.Join(lines, ""))
	return nil
}

type notebook struct {
	Format int `json:"nbformat"`
	// Decoding skips what an array has no room for, where a slice would grow to many times the file's size.
	Cells [maxCells + 1]*struct {
		Type     string `json:"cell_type"`
		Source   source
		Metadata struct{ Tags json.RawMessage }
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

var (
	errTooLarge  = errors.New("is larger than 256 MiB; clear its outputs")
	errLargeCell = errors.New("has a cell of more than 8 MiB")
)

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
	for i, cell := range &parsed.Cells {
		switch {
		case cell == nil, cell.Type == "markdown", cell.Type == "raw":
		case cell.Type != "code":
			return nil, fmt.Errorf("%s is not a valid notebook: cell %d has the cell_type %.40q, not code, markdown or raw", name, i+1, cell.Type)
		case strings.TrimSpace(string(cell.Source)) != "" && !bytes.Contains(cell.Metadata.Tags, []byte(`"`+SkipTag+`"`)):
			cells = append(cells, string(cell.Source))
		}
	}
	if cells == nil {
		return nil, fmt.Errorf("%s has no code to run", name)
	}
	return cells, nil
}

func parse(text []byte) (parsed *notebook, err error) {
	parsed = new(notebook)
	switch {
	case len(text) > MaxBytes:
		return parsed, errTooLarge
	case !utf8.Valid(text):
		return parsed, errors.New("is not UTF-8, as a notebook must be; save it in that encoding")
	case len(bytes.TrimSpace(text)) == 0:
		return parsed, errors.New("is empty")
	}
	err = json.Unmarshal(text, parsed)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n"))
		return parsed, fmt.Errorf("is not a notebook, since it is not JSON: line %d: %w", line, err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return parsed, fmt.Errorf("is not a valid notebook: its %s is a JSON %s", strings.ToLower(wrong.Field), wrong.Value)
	}
	switch {
	case errors.Is(err, errLargeCell):
		return parsed, err
	case parsed.Cells[maxCells] != nil:
		return parsed, errors.New("has more than 20,000 cells")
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
