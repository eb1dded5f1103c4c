package capture

import (
	"bytes"
	"fmt"
	"sync"
	"testing"
)

type collector struct {
	mu      sync.Mutex
	data    []byte
	arrived chan struct{}
}

func (c *collector) add(data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.data = append(c.data, data...)
	select {
	case c.arrived <- struct{}{}:
	default:
	}
}

func (c *collector) bytes() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.data
}

func collectedPipe(t *testing.T) (*Pipe, *collector) {
	got := &collector{arrived: make(chan struct{}, 1)}
	pipe, err := NewPipe(got.add)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		pipe.Close()
		_ = pipe.Writer().Close()
	})
	return pipe, got
}

func TestSyncDeliversAllThatWasWritten(t *testing.T) {
	pipe, got := collectedPipe(t)
	var want []byte
	for round := range 300 {
		for i := range round * round % 700 {
			line := fmt.Appendf(nil, "%d.%d\n", round, i)
			if round%100 == 1 {
				line = bytes.Repeat(line, 2000)
			}
			want = append(want, line...)
			if _, err := pipe.Writer().Write(line); err != nil {
				t.Fatal(err)
			}
		}
		pipe.Sync()
		if len(got.bytes()) != len(want) {
			t.Fatalf("round %d: %d of %d bytes", round, len(got.bytes()), len(want))
		}
	}
	if !bytes.Equal(got.bytes(), want) {
		t.Error("the bytes differ")
	}
}

func TestOutputArrivesUnaskedAfterAFlood(t *testing.T) {
	pipe, got := collectedPipe(t)
	total := 0
	for _, writes := range []int{1, 20000, 1, 1} {
		for range writes {
			n, _ := pipe.Writer().WriteString("x")
			total += n
		}
		for len(got.bytes()) < total {
			<-got.arrived
		}
	}
	if total != 20003 {
		t.Errorf("wrote %d bytes", total)
	}
}

func TestSyncAndCloseEndUnderAnEndlessWriter(t *testing.T) {
	pipe, got := collectedPipe(t)
	var writer sync.WaitGroup
	writer.Go(func() {
		for err := error(nil); err == nil; {
			_, err = pipe.Writer().WriteString("flood\n")
		}
	})
	<-got.arrived
	pipe.Sync()
	pipe.Close()
	atClose := len(got.bytes())
	writer.Wait()
	pipe.Sync()
	if len(got.bytes()) != atClose {
		t.Error("the sink was called after Close")
	}
}
