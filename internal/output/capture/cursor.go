package capture

import (
	"bytes"
	"unicode/utf8"
)

func (s *screen) left(n int) {
	back := min(n, s.beyond)
	s.beyond -= back
	for n -= back; n > 0 && s.cursor > s.line; {
		s.cursor--
		if utf8.RuneStart(s.text[s.cursor]) {
			n--
		}
	}
}

func (s *screen) right(n int) {
	s.cursor, n = s.advance(s.cursor, n)
	s.beyond = min(s.beyond+n, maxColumn)
}

func (s *screen) setColumn(column int) {
	s.cursor, s.beyond = s.advance(s.line, column)
}

// column is the cursor's column, or maxColumn if that is less.
func (s *screen) column() int {
	end := min(s.cursor, s.line+maxColumn*utf8.UTFMax)
	return min(columns(s.text[s.line:end])+s.beyond, maxColumn)
}

// moveRows moves down by n lines, or up if n is negative, as far as there are lines.
func (s *screen) moveRows(n int) {
	column := s.column()
	for ; n < 0 && s.line > 0; n++ {
		s.line = bytes.LastIndexByte(s.text[:s.line-1], '\n') + 1
	}
	for ; n > 0; n-- {
		newline := bytes.IndexByte(s.text[s.line:], '\n')
		if newline < 0 {
			break
		}
		s.line += newline + 1
	}
	s.setColumn(column)
}

// setRow moves to the start of a row of the screen, adding lines to reach it.
func (s *screen) setRow(row int) {
	s.line = bytes.LastIndexByte(s.text, '\n') + 1
	s.setColumn(0)
	s.moveRows(1 - screenRows)
	for range min(row, screenRows-1) {
		s.print([]byte{'\n'})
	}
}

func (s *screen) lineEnd() int {
	if newline := bytes.IndexByte(s.text[s.cursor:], '\n'); newline >= 0 {
		return s.cursor + newline
	}
	return len(s.text)
}

// advance returns the offset n columns further along the line, and by how many columns the line fell short.
func (s *screen) advance(offset, n int) (end, short int) {
	for ; n > 0 && offset < len(s.text) && s.text[offset] != '\n'; n-- {
		offset++
		for offset < len(s.text) && !utf8.RuneStart(s.text[offset]) {
			offset++
		}
	}
	return offset, n
}

// columns counts first bytes only, so a code point that is split across writes counts once.
func columns(text []byte) int {
	n := 0
	for _, b := range text {
		if utf8.RuneStart(b) {
			n++
		}
	}
	return n
}
