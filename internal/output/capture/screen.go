package capture

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

const (
	// maxColumn bounds how far one escape sequence moves, and so the blanks that it adds.
	maxColumn = 512
	// screenRows is the height that "home" and "clear" assume. Older lines are scrollback.
	screenRows = 100
	// minWindow leaves room to redraw a block of progress bars even when keep is small.
	minWindow = 16 << 10
)

// A screen is text with a cursor. Only its latest part can be edited; of
// what scrolls out of that, the first keep bytes stay and the rest is counted.
// A column is a code point. Bytes are kept as written, valid or not.
type screen struct {
	keep int

	head                 []byte
	lostBytes, lostLines int64 // between head and text
	text                 []byte

	line   int // offset in text of the cursor's line
	cursor int // offset in text
	beyond int // columns by which the cursor is past its line's end
}

// whole joins head and text. It is the whole screen if nothing was lost.
func (s *screen) whole() []byte {
	if len(s.head) == 0 {
		return s.text
	}
	return slices.Concat(s.head, s.text)
}

// print writes text in which only the newline is special.
func (s *screen) print(data []byte) {
	window := max(s.keep, minWindow)
	for len(data) > 0 {
		piece := data[:min(len(data), window)]
		switch {
		case s.cursor == len(s.text) && s.beyond == 0:
			if newline := bytes.LastIndexByte(piece, '\n'); newline >= 0 {
				s.line = len(s.text) + newline + 1
			}
			s.text = append(s.text, piece...)
			s.cursor = len(s.text)
		case piece[0] == '\n':
			piece = piece[:1]
			s.newline()
		default:
			piece, _, _ = bytes.Cut(piece, []byte{'\n'})
			s.overwrite(piece)
		}
		data = data[len(piece):]
		if len(s.text) > 3*window {
			s.scroll(len(s.text) - window)
		}
	}
}

func (s *screen) overwrite(piece []byte) {
	if s.beyond > 0 {
		piece = append(blanks(s.beyond), piece...)
		s.beyond = 0
	}
	end, _ := s.advance(s.cursor, columns(piece))
	s.text = slices.Replace(s.text, s.cursor, end, piece...)
	s.cursor += len(piece)
}

func (s *screen) newline() {
	end := s.lineEnd()
	if end == len(s.text) {
		s.text = append(s.text, '\n')
	}
	s.line, s.cursor, s.beyond = end+1, end+1, 0
}

// scroll moves about n bytes out of the editable text.
func (s *screen) scroll(n int) {
	n = runeStart(s.text, n)
	kept := 0
	if s.lostBytes == 0 && len(s.head) < s.keep {
		kept = runeStart(s.text, min(n, s.keep-len(s.head)))
		s.head = append(s.head, s.text[:kept]...)
	}
	s.lostBytes += int64(n - kept)
	s.lostLines += countNewlines(s.text[kept:n])
	s.text = s.text[:copy(s.text, s.text[n:])]
	if s.cursor < n {
		s.beyond = 0
	}
	s.line, s.cursor = max(s.line-n, 0), max(s.cursor-n, 0)
}

// runeStart returns offset, or the start of the code point that it would split.
func runeStart(text []byte, offset int) int {
	for start := offset; offset < len(text) && start >= 0 && start > offset-utf8.UTFMax; start-- {
		if utf8.RuneStart(text[start]) {
			if _, width := utf8.DecodeRune(text[start:]); start+width > offset {
				return start
			}
			break
		}
	}
	return offset
}

// eraseLine erases after the cursor (mode 0), up to it (1) or both (2).
func (s *screen) eraseLine(mode int) {
	switch mode {
	case 0:
		s.text = slices.Delete(s.text, s.cursor, s.lineEnd())
	case 1:
		column := s.column()
		s.setColumn(0)
		s.overwrite(blanks(column + 1))
		s.left(1)
		if end, _ := s.advance(s.cursor, 1); end < s.lineEnd() {
			return
		}
		fallthrough // nothing but blanks is left
	case 2:
		column := s.column()
		s.text = slices.Delete(s.text, s.line, s.lineEnd())
		s.setColumn(column)
	}
}

// eraseScreen erases after the cursor (mode 0) or everything but scrollback (2).
func (s *screen) eraseScreen(mode int) {
	if mode == 2 {
		s.setRow(0)
	}
	if mode == 0 || mode == 2 {
		s.text = s.text[:s.cursor]
	}
}

func blanks(n int) []byte { return bytes.Repeat([]byte{' '}, n) }
