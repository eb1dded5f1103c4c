package kernel

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"sync"

	result "amkernel/internal/output/reply"
)

// A collector sorts a kernel's output into that of the running cell and the background. It outlasts processes.
type collector struct {
	config *Config

	mu     sync.Mutex
	output *result.Output
	cell   *Cell  // nil between cells
	agent  string // of the latest cell
	tally  tally
}

// A tally counts against a cell's limits, across the `running` results that its output is spread over.
type tally struct {
	written, storedBytes int64
	displays, stored     int
	inlineBytes          int // of the current output only
	hashes               []hash.Hash
}

func newCollector(config *Config) *collector {
	return &collector{config: config, output: result.NewOutput(config.Store, config.PreviewBytes)}
}

func (c *collector) write(stream int, data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cell == nil {
		c.output.Background[stream].Write(data)
		return
	}
	before := c.tally.written
	if c.tally.written += int64(len(data)); c.tally.written > result.OutputLimit {
		c.cell.overflowing.set()
		// A cell that will not yield must not fill the disk during its grace.
		if before > result.OutputLimit+result.OutputLimit/8 {
			return
		}
	}
	c.output.Streams[stream].Write(data)
	if c.tally.hashes != nil {
		c.tally.hashes[stream].Write(data)
	}
	c.cell.tell(result.StreamNames[stream], data)
}

// open gives what is written from now on to cell. The pipes must have been emptied first.
func (c *collector) open(cell *Cell) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cell, c.agent = cell, cell.Agent
	if c.config.Observer != nil {
		c.tally.hashes = []hash.Hash{sha256.New(), sha256.New()}
	}
}

// close takes the output so far. For an observer it also hashes the hashes of the cell's two streams.
func (c *collector) close() (output *result.Output, digest string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if hashes := c.tally.hashes; hashes != nil {
		sum := sha256.Sum256(hashes[1].Sum(hashes[0].Sum(nil)))
		digest = hex.EncodeToString(sum[:])
	}
	c.cell, c.tally = nil, tally{}
	return c.swap(), digest
}

// cut takes what a running cell has produced so far, and nothing if the output is not that cell's.
func (c *collector) cut(cell *Cell) *result.Output {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cell != cell {
		return result.NewOutput(c.config.Store, c.config.PreviewBytes)
	}
	c.tally.inlineBytes = 0
	return c.swap()
}

func (c *collector) swap() *result.Output {
	output := c.output
	c.output = result.NewOutput(c.config.Store, c.config.PreviewBytes)
	return output
}

func (c *collector) current() (cell *Cell, agent string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cell, c.agent
}
