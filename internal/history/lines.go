package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A session's cells are cut into segments, so that the latest can be read, and the oldest removed, at a fixed cost.
const (
	cellsSuffix   = ".cells"
	outputsSuffix = ".outputs"

	segmentCellBytes   = 128 << 10
	segmentOutputBytes = 8 << 20

	checksumLength = 8
)

var errDamaged = errors.New("it is damaged")

func segmentPath(dir string, first int, suffix string) string {
	return filepath.Join(dir, fmt.Sprintf("%08d%s", first, suffix))
}

// segments returns the number of the first cell of each segment, in order.
func segments(dir string) (firsts []int) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), cellsSuffix); ok {
			if first, err := strconv.Atoi(name); err == nil {
				firsts = append(firsts, first)
			}
		}
	}
	slices.Sort(firsts)
	return firsts
}

// encodeLine gives a checksum, a space, JSON and a newline, so that damage shows and ends with the line.
func encodeLine(value any) ([]byte, error) {
	var line bytes.Buffer
	line.WriteString("00000000 ")
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	text := line.Bytes()
	copy(text, checksum(text[checksumLength+1:len(text)-1]))
	return text, nil
}

func decodeLine(line []byte, value any) error {
	sum, text, _ := bytes.Cut(bytes.TrimSpace(line), []byte(" "))
	if string(sum) != checksum(text) || json.Unmarshal(text, value) != nil {
		return errDamaged
	}
	return nil
}

func checksum(text []byte) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE(text)) }

// appendTo returns the size that the file had. It takes back a write that fails halfway.
func appendTo(path string, data []byte) (at int64, err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	if at, err = file.Seek(0, io.SeekEnd); err == nil {
		if _, err = file.Write(data); err != nil {
			_ = file.Truncate(at)
		}
	}
	return at, errors.Join(err, file.Close())
}

// readLine decodes the line that begins at an offset.
func readLine(path string, at, size int64, value any) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	line, err := io.ReadAll(io.NewSectionReader(file, at, size))
	if err != nil {
		return err
	}
	return decodeLine(line, value)
}
