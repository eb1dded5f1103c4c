package ipynb

import (
	"bytes"
	"strings"
	"testing"
)

var unreadable = map[string]string{
	"":                                  "is empty",
	"\xff\xfe{\x00":                     "is not UTF-8",
	"print(1)":                          "not JSON: line 1",
	`{"nbformat": 4,` + "\n\n":          "not JSON: line 2",
	`[1]`:                               "it has no nbformat",
	`{"nbformat": 3, "worksheets": []}`: "format 3",
	`{"nbformat": 4, "cells": {}}`:      "its cells is a JSON object",
	`{"nbformat": 4, "cells": [{"source": 1}]}`:                      "source is a JSON number",
	`{"nbformat": 4, "cells": []}`:                                   "has no code",
	`{"nbformat": 4, "metadata": {"kernelspec": {"language": "R"}}}`: `in "R", not in Python`,
}

func TestAnUnreadableNotebookGetsTheCause(t *testing.T) {
	for text, cause := range unreadable {
		if _, err := Read(strings.NewReader(text), "a.ipynb"); err == nil || !strings.HasPrefix(err.Error(), "a.ipynb ") || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: want %q, got %v", text, cause, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for text := range unreadable {
		f.Add([]byte(text))
	}
	f.Add([]byte(`{"nbformat": 4, "cells": [{"cell_type": "code", "source": ["a", "b"]}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if cells, err := Read(bytes.NewReader(text), "a.ipynb"); (err == nil) == (len(cells) == 0) {
			t.Errorf("%d cells and the error %v", len(cells), err)
		}
	})
}
