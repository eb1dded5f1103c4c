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
	`{"nbformat": 4, "cells": [{"cell_type": "Code"}]}`:              `cell 1 has the cell_type "Code"`,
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

func TestLimits(t *testing.T) {
	const cell = `{"cell_type": "code", "source": "1"}`
	read := func(cells string) ([]string, error) {
		return Read(strings.NewReader(`{"cells": [`+cells+`], "nbformat": 4}`), "a.ipynb")
	}
	most := strings.Repeat(cell+",", maxCells-1) + cell
	if cells, err := read(most); len(cells) != maxCells {
		t.Errorf("%d cells, and %v", len(cells), err)
	}
	for cause, cells := range map[string]string{
		"more than 20,000 cells": most + "," + cell,
		"a cell of more than":    `{"source": "` + strings.Repeat("x", maxSourceBytes) + `"}`,
	} {
		if _, err := read(cells); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %q, got %v", cause, err)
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
