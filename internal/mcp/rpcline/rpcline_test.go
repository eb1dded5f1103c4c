package rpcline

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
)

func TestReaderSkipsNoiseAndLongLines(t *testing.T) {
	input := "\xef\xbb\xbfone \r\n\n \t\r\n" + strings.Repeat("x", 41) + "\n" + strings.Repeat("y", 40) + "\r\nlast"
	r := &Reader{source: bufio.NewReaderSize(strings.NewReader(input), 16), limit: 40}
	var got []string
	for {
		line, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if errors.Is(err, ErrTooLong) {
			line = []byte("too long")
		}
		got = append(got, string(line))
	}
	if want := []string{"one", "too long", strings.Repeat("y", 40), "last"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

var samples = map[string]int{
	`{"jsonrpc":"2.0","id":9007199254740993,"method":"ping"}`: 0,
	`{"jsonrpc":"2.0","method":"n","params":{"a":1}}`:         0,
	`{"jsonrpc":"2.0","id":"a","result":null}`:                0,
	`{"jsonrpc":"2.0","id":null,"error":{"code":1}}`:          0,
	`{"jsonrpc":"2.0","id":1,"method":"ping"} x`:              CodeParseError,
	`{"jsonrpc":`: CodeParseError,
	`{}`:          CodeInvalidRequest,
	`7`:           CodeInvalidRequest,
	`null`:        CodeInvalidRequest,
	`{"jsonrpc":"2.0","id":{},"method":"ping"}`:           CodeInvalidRequest,
	`{"jsonrpc":"2.0","id":null,"method":"ping"}`:         CodeInvalidRequest,
	`{"jsonrpc":"2.0","id":1,"Method":"ping"}`:            CodeInvalidRequest,
	`{"jsonrpc":"2.0","id":1,"method":3}`:                 CodeInvalidRequest,
	`{"jsonrpc":"2.0","id":1,"method":"ping","params":1}`: CodeInvalidRequest,
}

func TestParse(t *testing.T) {
	for line, code := range samples {
		m, fault := Parse([]byte(line))
		switch {
		case code == 0 && (fault != nil || string(m.Line()) != line):
			t.Errorf("%s: got %s, fault %v", line, m.Line(), fault)
		case code != 0 && (fault == nil || fault.Code != code):
			t.Errorf("%s: fault %v, want code %d", line, fault, code)
		}
	}
}

func TestKeyIgnoresSpelling(t *testing.T) {
	key := func(id string) string { return Key(json.RawMessage(id)) }
	if key(`"\u0061"`) != key(`"a"`) || key(`1.0`) != key(`1`) {
		t.Error("equal ids have different keys")
	}
	if key(`"1"`) == key(`1`) || key(`9007199254740993`) == key(`9007199254740992`) {
		t.Error("different ids share a key")
	}
}

func FuzzMessages(f *testing.F) {
	for line := range samples {
		f.Add(line + "\n[" + line + "]")
	}
	f.Fuzz(func(t *testing.T, stream string) {
		r := NewReader(strings.NewReader(stream))
		for line, err := r.Next(); err == nil; line, err = r.Next() {
			members := []json.RawMessage{line}
			if IsBatch(line) {
				members, _ = SplitBatch(line)
			}
			for _, member := range members {
				m, fault := Parse(member)
				encoded := m.Line()
				if fault != nil {
					encoded = fault.Line()
				}
				again, refused := Parse(encoded)
				if refused != nil || fault == nil && !reflect.DeepEqual(m, again) {
					t.Fatalf("%q became %q, which reads as %+v, %v", member, encoded, again, refused)
				}
			}
		}
	})
}
