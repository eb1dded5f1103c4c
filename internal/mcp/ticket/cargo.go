package ticket

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"io"
	"slices"
	"sync"

	"github.com/segmentio/asm/base64"
)

// The SDK copies and rescans a reply at each level of its nesting. So the bulk of one travels beside it, as the
// ticket's cargo, and the SDK sees a short string that stands in for each piece.
type cargo struct {
	pieces map[string]func(*bufio.Writer) // by stand-in, with its quotes
	size   int
}

const (
	markSize    = 12 // with a piece's number in three more bytes, base64 needs no padding
	standInSize = len(`""`) + (markSize+3)/3*4
	pipeful     = 64 << 10
)

// mark begins every stand-in. It never leaves the process, so no text of a user's has it.
var mark = sync.OnceValue(func() []byte {
	random := make([]byte, markSize)
	_, _ = rand.Read(random)
	return random
})

func (c *cargo) add(size int, write func(*bufio.Writer)) (standIn []byte) {
	if c.pieces == nil {
		c.pieces = map[string]func(*bufio.Writer){}
	}
	n := len(c.pieces)
	standIn = append(bytes.Clone(mark()), byte(n>>16), byte(n>>8), byte(n))
	c.pieces[`"`+base64.StdEncoding.EncodeToString(standIn)+`"`] = write
	c.size += size
	return standIn
}

// CarryJSON returns the string to put in the reply in place of a value. Its encoding must have no line end.
func (t *Ticket) CarryJSON(encoded []byte) string {
	return base64.StdEncoding.EncodeToString(t.cargo.add(len(encoded), func(w *bufio.Writer) { _, _ = w.Write(encoded) }))
}

// CarryBytes returns the bytes to put in the reply in place of data.
func (t *Ticket) CarryBytes(data []byte) []byte {
	size := base64.StdEncoding.EncodedLen(len(data))
	return t.cargo.add(size, func(w *bufio.Writer) {
		_ = w.WriteByte('"')
		encoded := make([]byte, min(size, pipeful))
		for piece := range slices.Chunk(data, pipeful/4*3) {
			base64.StdEncoding.Encode(encoded, piece)
			if _, err := w.Write(encoded[:base64.StdEncoding.EncodedLen(len(piece))]); err != nil {
				return
			}
		}
		_ = w.WriteByte('"')
	})
}

// WriteReply writes a reply line with the ticket's cargo in place of its stand-ins. A nil ticket has none.
func (t *Ticket) WriteReply(w io.Writer, line []byte) error {
	if t == nil || t.cargo.pieces == nil {
		_, err := w.Write(line)
		return err
	}
	opening := []byte(`"` + base64.StdEncoding.EncodeToString(mark()))
	out := bufio.NewWriterSize(w, min(len(line)+t.cargo.size, pipeful)) // it keeps the first error
	for at := bytes.Index(line, opening); at >= 0; at = bytes.Index(line, opening) {
		_, _ = out.Write(line[:at])
		t.cargo.pieces[string(line[at:at+standInSize])](out)
		line = line[at+standInSize:]
	}
	_, _ = out.Write(line)
	return out.Flush()
}

// Reply is what WriteReply would write.
func (t *Ticket) Reply(line []byte) []byte {
	if t == nil || t.cargo.pieces == nil || line == nil {
		return line
	}
	whole := bytes.NewBuffer(make([]byte, 0, len(line)+t.cargo.size))
	_ = t.WriteReply(whole, line)
	return whole.Bytes()
}
