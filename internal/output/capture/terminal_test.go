package capture

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var terminalCases = []struct{ name, raw, want string }{
	{"progress", "\r 10%\r 50%\r100%\ndone\n", "100%\ndone\n"},
	{"shorter redraw", "hello\rbye", "byelo"},
	{"wide characters", "██▌  3\rabc", "abc  3"},
	{"narrow characters", "abcd\r█語", "█語cd"},
	{"CRLF", "a\r\nb\r\n", "a\nb\n"},
	{"final return", "kept\r", "kept"},
	{"spinner", "wait |\b/\b-\bok\n\b\bx", "wait ok\nx"},
	{"colour", "\x1b[1;31mred\x1b[0m \x1b[38:5:2mgreen\x1b(B\x1b[m", "red green"},
	{"hidden cursor", "\x1b[?25lx\x1b[?25h\x1b[?2K", "x"},
	{"link and title", "\x1b]8;;http://a\x1b\\é\x1b]8;;\x1b\\\x1b]0;título\a!\a", "é!"},
	{"erase to end", "downloading\rok\x1b[K\n", "ok\n"},
	{"erase to cursor", "abcdef\x1b[3G\x1b[1K", "   def"},
	{"erase line", "one\ntwo\x1b[2K\rx", "one\nx"},
	{"nested bars", "\rout 0\n\rin 0\x1b[A\n\rin 9\x1b[A\rout 1\n\n", "out 1\nin 9\n"},
	{"redrawn block", "a\nb\n\x1b[2F\x1b[Jc\n", "c\n"},
	{"up keeps the column", "a\nbcd\x1b[Ax\x1b[9By", "a  x\nbcd y"},
	{"sideways", "a\x1b[3Cb\x1b[2Dc", "a  cb"},
	{"clear", "old\nold\n\x1b[H\x1b[2J\x1b[3Jnew", "new"},
	{"position", "\x1b[2;3Hx\x1b[Hy", "y\n  x"},
	{"huge count", "a\n\x1b[99999999999999999999Ab", "b\n"},
	{"unfinished sequence", "a\x1b[12\nb\x1b]title\nc\x1bé", "a\nb\ncé"},
	{"bad bytes", "ok \xff\xfe \xe8\xaa\n", "ok \uFFFD\uFFFD \uFFFD\uFFFD\n"},
	{"other controls", "a\tb\x00c", "a\tb\x00c"},
}

func TestTerminal(t *testing.T) {
	for _, c := range terminalCases {
		for size := 1; size <= len(c.raw); size++ {
			stream, _ := written(1000, split(c.raw, size)...)
			if got := stream.Preview(1000); got.Text != c.want || got.Cut {
				t.Errorf("%s in writes of %d: got %+q, want %+q", c.name, size, got.Text, c.want)
				break
			}
		}
	}
}

func TestLongProgressBarIsNotCut(t *testing.T) {
	stream, _ := written(200, "start\n")
	for i := range 50_001 {
		stream.Write(fmt.Appendf(nil, "\r\x1b[32m%d/50000\x1b[0m", i))
	}
	if got := stream.Preview(200); got.Text != "start\n50000/50000" || got.Cut {
		t.Errorf("got %+v", got)
	}
}

func TestEndlessSequenceGivesUp(t *testing.T) {
	stream, _ := written(1000, "\x1b]"+strings.Repeat("x", maxSequence)+"seen")
	if got := stream.Preview(1000).Text; !strings.HasSuffix(got, "seen") {
		t.Errorf("got %q", got)
	}
}

// The screen edits bytes in place. It must agree with the obvious grid of characters.
func TestScreenAgreesWithAGrid(t *testing.T) {
	steps := []string{"a", "é", "語", "\n", "\r", "\b", "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[K", "\x1b[2K", "\x1b[1m"}
	rapid.Check(t, func(t *rapid.T) {
		script := rapid.SliceOfN(rapid.SampledFrom(steps), 20, 200).Draw(t, "script")
		grid, row, column := [][]rune{nil}, 0, 0
		for _, step := range script {
			switch step {
			case "\n":
				if row, column = row+1, 0; row == len(grid) {
					grid = append(grid, nil)
				}
			case "\r":
				column = 0
			case "\b":
				column = max(column-1, 0)
			case "\x1b[A":
				row = max(row-1, 0)
			case "\x1b[B":
				row = min(row+1, len(grid)-1)
			case "\x1b[C":
				column++
			case "\x1b[K":
				grid[row] = grid[row][:min(column, len(grid[row]))]
			case "\x1b[2K":
				grid[row] = nil
			case "\x1b[1m":
			default:
				for len(grid[row]) <= column {
					grid[row] = append(grid[row], ' ')
				}
				grid[row][column] = []rune(step)[0]
				column++
			}
		}
		var want []string
		for _, line := range grid {
			want = append(want, string(line))
		}
		stream, _ := written(20000, split(strings.Join(script, ""), rapid.IntRange(1, 50).Draw(t, "chunk"))...)
		if got := stream.Preview(20000).Text; got != strings.Join(want, "\n") {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func BenchmarkStream(b *testing.B) {
	for name, unit := range map[string]string{"lines": "row 1234567\n", "progress": "\r 42%|████▏     | 42/100"} {
		chunk := []byte(strings.Repeat(unit, 64<<10/len(unit)))
		b.Run(name, func(b *testing.B) {
			stream := NewStream(24000, nil)
			b.SetBytes(int64(len(chunk)))
			for b.Loop() {
				stream.Write(chunk)
			}
		})
	}
}
