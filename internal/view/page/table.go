package page

import (
	"encoding/json"
	"fmt"
	"strconv"
)

const (
	pageRows  = 10
	wholeRows = 20 // a table up to this long has one page
)

// A table is the start of a data frame, as _show/grid.py writes it. tables.js reads the same bytes.
type table struct {
	Rows, Width int // of the whole frame, without its index
	Columns     []column
}

type column struct {
	Name, Type     string
	Index, Numeric bool
	Cells          []*string
}

func parseTable(data []byte) (t table, ok bool) {
	if json.Unmarshal(data, &t) != nil || len(t.Columns) == 0 {
		return t, false
	}
	for _, c := range t.Columns {
		if len(c.Cells) != len(t.Columns[0].Cells) {
			return t, false
		}
	}
	return t, true
}

func (w *cellWriter) table(t table, data []byte) {
	kept := len(t.Columns[0].Cells)
	shown := kept
	if kept > wholeRows {
		shown = pageRows
	}
	w.open("figure", "class", "table", "data-blob", w.keep(data), "data-page-size", strconv.Itoa(shown))
	w.WriteString(`<div class="scroll"><table><thead><tr>`)
	width := 0
	for i, c := range t.Columns {
		if !c.Index {
			width++
		}
		w.open("th", "scope", "col", "class", when(c.Numeric, "number"))
		w.open("button", "data-sort", strconv.Itoa(i), "aria-label", when(c.Name == "", "index"))
		w.leaf("span", c.Name)
		w.leaf("small", c.Type)
		w.close("button", "th")
	}
	w.WriteString("</tr></thead><tbody>")
	for row := range shown {
		w.tableRow(t, row)
	}
	w.WriteString("</tbody></table></div><figcaption>")
	w.tableCaption(t, shown, kept, width)
	w.leaf("button", "CSV", "class", "button", "title", "Download these rows",
		"data-csv", fmt.Sprintf("table-%d%s.csv", w.cell.Execution, when(kept < t.Rows || width < t.Width, "-partial")))
	w.close("figcaption", "figure")
}

func (m *markup) tableRow(t table, row int) {
	m.open("tr")
	for _, c := range t.Columns {
		tag := "td"
		if c.Index {
			tag = "th"
		}
		if text := c.Cells[row]; text != nil {
			m.leaf(tag, *text, "class", when(c.Numeric, "number"))
		} else {
			m.leaf(tag, "null", "class", "missing"+when(c.Numeric, " number"))
		}
	}
	m.close("tr")
}

func (m *markup) tableCaption(t table, shown, kept, width int) {
	if shown < kept {
		m.leaf("button", "‹", "class", "button", "data-turn", "-1", "aria-label", "Previous rows", "aria-disabled", "true")
		m.leaf("button", "›", "class", "button", "data-turn", "1", "aria-label", "Next rows")
	}
	m.open("span")
	if shown < kept {
		m.leaf("span", "1–"+grouped(shown), "class", "range", "aria-live", "polite")
		m.text(" of ")
	}
	m.text(counted(t.Rows, "row") + ", " + counted(t.Width, "column"))
	switch {
	case kept < t.Rows && width < t.Width:
		m.text(fmt.Sprintf(". Only the first %s and %s are here to sort and download.", counted(kept, "row"), counted(width, "column")))
	case kept < t.Rows:
		m.text(fmt.Sprintf(". Only the first %s are here to sort and download.", counted(kept, "row")))
	case width < t.Width:
		m.text(fmt.Sprintf(". Only the first %s are here.", counted(width, "column")))
	}
	m.close("span")
}
