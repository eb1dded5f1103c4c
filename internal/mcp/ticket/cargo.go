package ticket

import (
	"bytes"
	"io"

	"github.com/segmentio/asm/base64"
)

// Carry has the transport put data into the empty `blob` of the reply. The SDK would copy and rescan it at each level of nesting.
func (t *Ticket) Carry(data []byte) { t.blob = data }

// WriteReply writes a reply line with the blob that the ticket carries, if any. A nil ticket carries none.
func (t *Ticket) WriteReply(w io.Writer, line []byte) error {
	const opening, pipeful = `"blob":"`, 64 << 10
	at := -1
	if t != nil && t.blob != nil {
		at = bytes.Index(line, []byte(opening))
	}
	if at >= 0 {
		at += len(opening)
		_, err := w.Write(line[:at])
		encoded := make([]byte, pipeful)
		for rest := t.blob; len(rest) > 0 && err == nil; {
			piece := rest[:min(len(rest), pipeful/4*3)]
			base64.StdEncoding.Encode(encoded, piece)
			_, err = w.Write(encoded[:base64.StdEncoding.EncodedLen(len(piece))])
			rest = rest[len(piece):]
		}
		if line = line[at:]; err != nil {
			return err
		}
	}
	_, err := w.Write(line)
	return err
}

// Reply is what WriteReply would write.
func (t *Ticket) Reply(line []byte) []byte {
	if t == nil || t.blob == nil || line == nil {
		return line
	}
	whole := bytes.NewBuffer(make([]byte, 0, len(line)+base64.StdEncoding.EncodedLen(len(t.blob))))
	_ = t.WriteReply(whole, line)
	return whole.Bytes()
}
