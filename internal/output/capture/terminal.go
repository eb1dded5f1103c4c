package capture

const (
	bell   = 0x07
	escape = 0x1b

	// acting has a bit for each control character that does something. Others are shown as data.
	acting uint32 = 1<<bell | 1<<'\b' | 1<<'\r' | 1<<escape

	// maxSequence keeps an escape sequence that never ends from swallowing the output.
	maxSequence = 4096
)

type parserState uint8

const (
	inText    parserState = iota
	inEscape              // after ESC
	inControl             // after ESC [
	inString              // a title, link or other string that ends in BEL or ESC \
)

// A terminal applies control characters and escape sequences to a screen.
// A sequence may be split across writes.
type terminal struct {
	screen
	state     parserState
	length    int // of the sequence so far
	arguments [2]int
	argument  int  // index of the one being read
	foreign   bool // the sequence is private or has intermediate bytes, so it moves nothing
}

func (t *terminal) write(data []byte) {
	for len(data) > 0 {
		if t.state != inText {
			if t.continueSequence(data[0]) {
				data = data[1:]
			}
			continue
		}
		n := plainPrefix(data)
		t.print(data[:n])
		if n == len(data) {
			return
		}
		switch data[n] {
		case '\r':
			t.setColumn(0)
		case '\b':
			t.left(1)
		case escape:
			t.state, t.length, t.foreign = inEscape, 0, false
		}
		data = data[n+1:]
	}
}

func plainPrefix(data []byte) int {
	for i, b := range data {
		if b < ' ' && acting>>b&1 != 0 {
			return i
		}
	}
	return len(data)
}

// continueSequence reports whether b was part of the sequence. If not, the sequence is over.
func (t *terminal) continueSequence(b byte) bool {
	t.length++
	switch {
	case t.length > maxSequence, b == '\n', b == escape, t.state != inString && (b < ' ' || b > '~'):
		t.state = inText
		return false
	case t.state == inString:
		if b == bell {
			t.state = inText
		}
	case b < '0':
		t.foreign = true
	case t.state == inEscape:
		t.afterEscape(b)
	case b <= '9':
		if t.argument < len(t.arguments) {
			t.arguments[t.argument] = min(t.arguments[t.argument]*10+int(b-'0'), maxColumn)
		}
	case b == ';':
		t.argument++
	case b < '@':
		t.foreign = true
	default:
		t.state = inText
		if !t.foreign {
			t.control(b)
		}
	}
	return true
}

func (t *terminal) afterEscape(b byte) {
	t.state = inText
	if t.foreign {
		return
	}
	switch b {
	case '[':
		t.state, t.arguments, t.argument = inControl, [2]int{}, 0
	case ']', 'P', 'X', '^', '_':
		t.state = inString
	case 'M':
		t.moveRows(-1)
	}
}

// control carries out an ECMA-48 control sequence. Colours and the rest leave no trace.
func (t *terminal) control(final byte) {
	mode, count := t.arguments[0], max(t.arguments[0], 1)
	switch final {
	case 'A':
		t.moveRows(-count)
	case 'B':
		t.moveRows(count)
	case 'C':
		t.right(count)
	case 'D':
		t.left(count)
	case 'E':
		t.setColumn(0)
		t.moveRows(count)
	case 'F':
		t.setColumn(0)
		t.moveRows(-count)
	case 'G':
		t.setColumn(count - 1)
	case 'H', 'f':
		t.setRow(count - 1)
		t.setColumn(max(t.arguments[1], 1) - 1)
	case 'J':
		t.eraseScreen(mode)
	case 'K':
		t.eraseLine(mode)
	}
}
