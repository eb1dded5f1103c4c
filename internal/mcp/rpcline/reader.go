// Package rpcline reads and writes JSON-RPC as MCP sends it over a stream: one message a line.
package rpcline

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// MaxLine is the longest line that a Reader accepts, without its line end.
const MaxLine = 16 << 20

// ErrTooLong reports a line over MaxLine. The line has been skipped, and reading can go on.
var ErrTooLong = errors.New("the line is longer than 16 MiB")

var byteOrderMark = []byte("\xef\xbb\xbf")

// A Reader splits a stream into lines, passing over blank lines, byte order marks and surrounding space.
type Reader struct {
	source *bufio.Reader
	limit  int
}

func NewReader(r io.Reader) *Reader {
	return &Reader{source: bufio.NewReaderSize(r, 32<<10), limit: MaxLine}
}

// Next returns the next line, which the caller may keep. A last line needs no line end.
func (r *Reader) Next() ([]byte, error) {
	for {
		line, err := r.readLine()
		if errors.Is(err, ErrTooLong) {
			return nil, err
		}
		line = bytes.TrimSpace(bytes.TrimPrefix(bytes.TrimSpace(line), byteOrderMark))
		if len(line) > 0 {
			return line, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// readLine stops collecting at the limit, so that an endless line costs no more memory than a legal one.
func (r *Reader) readLine() ([]byte, error) {
	var pieces [][]byte
	size := 0
	for {
		piece, err := r.source.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		if !more {
			piece = bytes.TrimSuffix(bytes.TrimSuffix(piece, []byte("\n")), []byte("\r"))
		}
		size += len(piece)
		switch {
		case size > r.limit && !more:
			return nil, ErrTooLong
		case size > r.limit:
			pieces = nil
		case more:
			pieces = append(pieces, bytes.Clone(piece))
		default:
			return bytes.Join(append(pieces, piece), nil), err
		}
	}
}
