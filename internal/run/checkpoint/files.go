package checkpoint

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"amkernel/internal/run/snapshot"
	"amkernel/internal/system/proctree"
)

// LiveFolder, in the data directory, has a temporary directory for the snapshots of each server that is running.
const LiveFolder = "live"

// folder holds a kernel's files, which share their pieces. All of its processes can write there.
type folder struct {
	root     func() (string, error)
	writers  sync.RWMutex // shared by those who write; a sweep would take their pieces for litter
	littered bool         // guarded by Timeline.mu

	mu   sync.Mutex
	path string
}

func randomName() string { return strings.ToLower(rand.Text()[:12]) }

func (f *folder) ensure() (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	root, err := f.root()
	if err != nil {
		return "", err
	}
	if filepath.Dir(f.path) != root {
		f.path = filepath.Join(root, randomName())
	}
	return f.path, os.MkdirAll(f.path, 0o700)
}

func (f *folder) made() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.path
}

// newFile names a file, whose writer calls written when it has finished, however that went.
func (f *folder) newFile(execution int) (path string, written func(), err error) {
	dir, err := f.ensure()
	if err != nil {
		return "", nil, err
	}
	f.writers.RLock()
	return filepath.Join(dir, fmt.Sprintf("%d-%s.snapshot", execution, randomName())), f.writers.RUnlock, nil
}

func (f *folder) sweep() bool {
	if !f.writers.TryLock() {
		return false
	}
	defer f.writers.Unlock()
	if dir := f.made(); dir != "" {
		_ = snapshot.Sweep(dir)
	}
	return true
}

func (f *folder) remove() error {
	if dir := f.made(); dir != "" {
		return proctree.RemoveAll(dir)
	}
	return nil
}

// Dir creates the folder of the kernel's files, for a sandbox that has to show it.
func (t *Timeline) Dir() (string, error) { return t.folder.ensure() }

// File returns a file with the whole of a checkpoint, which lasts until that is released.
func (t *Timeline) File(ctx context.Context, c *Checkpoint) (string, Report, error) {
	return t.write(ctx, c, Order{Pieces: true})
}

// Variable returns a file that holds at least one variable of a checkpoint. The reader removes it.
func (t *Timeline) Variable(ctx context.Context, c *Checkpoint, name string) (string, error) {
	t.mu.Lock()
	whole, copied := c.path, c.copy != nil
	t.mu.Unlock()
	if copied {
		path, _, err := t.write(ctx, c, Order{Only: name})
		return path, err
	}
	path, written, err := t.folder.newFile(c.Execution)
	if err != nil {
		return "", err
	}
	defer written()
	return path, snapshot.Copy(whole, path)
}

// write has a copy write a file, unless the checkpoint has one. If ctx ends first, the copy finishes unattended.
func (t *Timeline) write(ctx context.Context, c *Checkpoint, order Order) (string, Report, error) {
	select {
	case c.turn <- struct{}{}:
	case <-ctx.Done():
		return "", Report{}, context.Cause(ctx)
	}
	t.mu.Lock()
	from, path, report, missing := c.copy, c.path, c.report, c.missing
	t.mu.Unlock()
	if path != "" && order.Only == "" {
		<-c.turn
		return path, report, nil
	}
	if from == nil {
		<-c.turn
		return "", Report{}, fmt.Errorf("%s", missing)
	}
	path, written, err := t.folder.newFile(c.Execution)
	if err != nil {
		<-c.turn
		return "", Report{}, err
	}
	order.Execution, order.Path = c.Execution, path
	answer := make(chan Report, 1)
	go func() {
		report := from.Write(order)
		t.mu.Lock()
		defer t.mu.Unlock()
		written()
		kept := order.Only == "" && c.copy == from && report.Error == "" && (report.Whole() || !order.OnlyIfWhole)
		if kept {
			c.path, c.report = path, report
		} else if order.Only == "" || ctx.Err() != nil {
			removeFile(path)
			t.folder.littered = true
		}
		answer <- report
		<-c.turn
	}()
	select {
	case report = <-answer:
		return path, report, report.err()
	case <-ctx.Done():
		return "", Report{}, context.Cause(ctx)
	}
}

// Import takes in a file from the shelf. The caller releases the checkpoint.
func (t *Timeline) Import(stored Stored) (*Checkpoint, error) {
	defer stored.Done()
	step := stored.Step
	path, written, err := t.folder.newFile(step.Execution)
	if err != nil {
		return nil, err
	}
	defer written()
	if err := snapshot.Copy(stored.Path, path); err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.newState(step)
	c.branch, c.path, c.users = &branch{}, path, 1
	if index, err := snapshot.Read(path); err == nil {
		c.Execution, c.report.Variables = cmp.Or(step.Execution, index.Execution), index.Variables
	}
	t.kept = append(t.kept, c)
	return c, nil
}

// spill moves a checkpoint from memory to disk.
func (t *Timeline) spill(ctx context.Context, c *Checkpoint) error {
	t.mu.Lock()
	c.users++
	t.mu.Unlock()
	defer t.Release(c)
	_, _, err := t.write(ctx, c, Order{Pieces: true, Thrifty: true})
	if err == nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.endCopy(c)
	}
	return err
}

// PutAway prepares for a time without any process. The promised checkpoints and the undoing of the latest cell go to
// disk, and other copies end. It fails, with nothing given up, if a promised one cannot be written.
func (t *Timeline) PutAway(ctx context.Context) error {
	t.mu.Lock()
	undo := t.before[0]
	var promised []*Checkpoint
	for _, c := range t.kept {
		if t.promised(c) {
			promised = append(promised, c)
		}
	}
	t.mu.Unlock()
	for _, c := range promised {
		if err := t.spill(ctx, c); err != nil {
			return err
		}
	}
	if undo != nil {
		_ = t.spill(ctx, undo)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range t.byAge() {
		if c.copy != nil {
			t.drop(c, "the kernel has hibernated since")
		}
	}
	return nil
}
