package audit

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
)

var errLongLine = errors.New("a line is longer than 8 MiB")

// backwardReader yields a file's lines from the last to the first. It starts with what follows the last newline.
type backwardReader struct {
	file   *os.File
	offset int64  // where buffer starts in the file
	buffer []byte // read, but not yet returned
	done   bool   // the first line has been returned
}

func newBackwardReader(file *os.File) (*backwardReader, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New(file.Name() + " is not a regular file")
	}
	return &backwardReader{file: file, offset: info.Size()}, nil
}

func (r *backwardReader) previous() ([]byte, error) {
	for {
		if i := bytes.LastIndexByte(r.buffer, '\n'); i >= 0 || r.offset == 0 {
			line := r.buffer[i+1:]
			r.buffer, r.done = r.buffer[:max(i, 0)], i < 0
			return bytes.TrimSuffix(line, []byte("\r")), nil
		}
		if len(r.buffer) > maxLineBytes {
			return nil, errLongLine
		}
		size := min(r.offset, int64(max(2048, len(r.buffer))))
		chunk := make([]byte, size, int(size)+len(r.buffer))
		r.offset -= size
		if _, err := r.file.ReadAt(chunk, r.offset); err != nil {
			return nil, err
		}
		r.buffer = append(chunk, r.buffer...)
	}
}

// forwardReader yields a log's lines in order, and sets a torn last one aside.
type forwardReader struct {
	*bufio.Scanner
	torn bool
}

func newForwardReader(log io.Reader) *forwardReader {
	r := &forwardReader{Scanner: bufio.NewScanner(log)}
	r.Buffer(make([]byte, 64<<10), maxLineBytes+1)
	r.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if atEOF && len(data) > 0 && bytes.IndexByte(data, '\n') < 0 {
			if _, err := parse(data); err != nil {
				r.torn = true
				return len(data), nil, nil
			}
		}
		return bufio.ScanLines(data, atEOF)
	})
	return r
}
