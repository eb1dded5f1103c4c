package files

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"unicode/utf16"
)

// MaxTextBytes is the size of the largest file.
const MaxTextBytes = 1 << 20

// ReadText returns a file as UTF-8 without a byte order mark.
func ReadText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadTextFrom(file, path)
}

// ReadTextFrom is ReadText for a stream, which errors call by name.
func ReadTextFrom(r io.Reader, name string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxTextBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxTextBytes {
		return nil, fmt.Errorf("%s is larger than 1 MiB", name)
	}
	// Windows PowerShell redirects into UTF-16.
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if len(data) >= 2 && order.Uint16(data) == 0xFEFF {
			units := make([]uint16, len(data)/2-1)
			for i := range units {
				units[i] = order.Uint16(data[2*i+2:])
			}
			return []byte(string(utf16.Decode(units))), nil
		}
	}
	return bytes.TrimPrefix(data, []byte("\uFEFF")), nil
}
