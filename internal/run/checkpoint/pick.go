package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"amkernel/internal/output/record"
)

// A Purpose decides what an empty reference means.
type Purpose int

const (
	Recover Purpose = iota // a dead kernel: the newest state, however old
	Undo                   // a live one: the state before the latest cell
	Recall                 // a running cell: the state before the one that came before it
)

// Info describes a checkpoint that can be restored now.
type Info struct {
	Step
	Name   string
	During bool // it was taken before its cell's end
}

// List returns what can be restored, the oldest first.
func (t *Timeline) List() (list []Info) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range slices.SortedFunc(slices.Values(t.kept), func(a, b *Checkpoint) int { return a.serial - b.serial }) {
		list = append(list, Info{c.Step, t.nameOf(c), c.During != ""})
	}
	return list
}

// Peek returns what an empty reference would pick, or nil.
func (t *Timeline) Peek(purpose Purpose) *Checkpoint {
	t.mu.Lock()
	defer t.mu.Unlock()
	c, _ := t.find("", purpose)
	return c
}

// Check says why Pick would fail, and changes nothing.
func (t *Timeline) Check(ref string, purpose Purpose) error {
	t.mu.Lock()
	_, err := t.find(ref, purpose)
	t.mu.Unlock()
	if errors.Is(err, errNotHere) {
		var stored Stored
		if stored, err = t.fromShelf(ref); err == nil {
			stored.Done()
		}
	}
	return err
}

// Pick finds the checkpoint that a caller means: an execution number, a name, Previous or an id. The caller releases it.
func (t *Timeline) Pick(ref string, purpose Purpose) (*Checkpoint, error) {
	t.mu.Lock()
	c, err := t.find(ref, purpose)
	if err == nil {
		c.users++
	}
	nothingYet := len(t.kept) == 0
	t.mu.Unlock()
	// After a client's restart, that is the natural thing to ask for.
	if ref == "" && nothingYet && t.Check(Previous, purpose) == nil {
		err = fmt.Errorf("%w. `checkpoint` can be %q, which is the earlier session", err, Previous)
	}
	if !errors.Is(err, errNotHere) {
		return c, err
	}
	stored, err := t.fromShelf(ref)
	if err != nil {
		return nil, err
	}
	return t.Import(stored)
}

// PickCurrent is Pick for the state that no cell has changed since, if that is held, and else returns nil.
func (t *Timeline) PickCurrent() *Checkpoint {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current == nil || !t.current.usable() {
		return nil
	}
	t.current.users++
	return t.current
}

var errNotHere = errors.New("only the shelf can have it")

func (t *Timeline) find(ref string, purpose Purpose) (*Checkpoint, error) {
	for _, c := range slices.Clone(t.kept) {
		if !c.usable() {
			t.drop(c, killed)
		}
	}
	execution, notANumber := strconv.Atoi(ref)
	switch {
	case ref == "":
		return t.byPurpose(purpose)
	case t.named[ref] != nil:
		return t.ifHeld(t.named[ref], fmt.Sprintf("named %q", ref))
	case ref == Previous && t.past.Checkpoint != nil:
		return t.ifHeld(t.past.Checkpoint, "from before the reset")
	case notANumber == nil:
		return t.byExecution(execution)
	case t.past.session == ref:
		return t.ifHeld(t.past.Checkpoint, "of session "+ref)
	}
	if i := slices.IndexFunc(t.kept, func(c *Checkpoint) bool { return c.Record == ref && c.During == "" }); i >= 0 {
		return t.kept[i], nil
	}
	if session, _ := record.SplitID(ref); session == t.session {
		return nil, t.refusal("of " + ref)
	}
	return nil, errNotHere
}

func (t *Timeline) byPurpose(purpose Purpose) (*Checkpoint, error) {
	switch newest := t.newest(); {
	case purpose == Recall:
		return t.ifHeld(t.before[1], "from before the previous cell")
	case purpose == Recover && newest != nil:
		return newest, nil
	}
	return t.ifHeld(t.before[0], "to restore from before the latest cell")
}

// byExecution means the line that led to the present state. Only a number that is not on it can mean an undone cell.
func (t *Timeline) byExecution(execution int) (found *Checkpoint, err error) {
	for _, c := range t.kept {
		meant := t.branch.leadsThrough(c) || c.ordinal > 0 && execution > t.latest.Execution
		if meant && c.Execution == execution && c.During == "" && (found == nil || c.serial > found.serial) {
			found = c
		}
	}
	return t.ifHeld(found, fmt.Sprintf("of execution %d", execution))
}

func (t *Timeline) ifHeld(c *Checkpoint, which string) (*Checkpoint, error) {
	switch {
	case c != nil && c.held():
		return c, nil
	case t.config.Mode == Off:
		return nil, t.refusal(which + ", as the server runs with --checkpoint off")
	case c != nil:
		return nil, t.refusal(fmt.Sprintf("%s, as %s", which, c.missing))
	}
	return nil, t.refusal(which)
}

func (t *Timeline) refusal(which string) error {
	return fmt.Errorf("there is no checkpoint %s%s", which, t.choices())
}

// choices lists the references that would work, as the end of an error.
func (t *Timeline) choices() string {
	var older, undone []*Checkpoint
	for _, c := range t.kept {
		switch {
		case c.During != "" || c.Record == "":
		case t.branch.leadsThrough(c):
			older = append(older, c)
		case c.ordinal > 0:
			undone = append(undone, c)
		}
	}
	slices.SortFunc(older, func(a, b *Checkpoint) int { return cmp.Compare(a.serial, b.serial) })
	var refs []string
	for _, c := range older {
		refs = append(refs, strconv.Itoa(c.Execution))
	}
	for _, name := range slices.Sorted(maps.Keys(t.named)) {
		if t.named[name].held() {
			refs = append(refs, strconv.Quote(name))
		}
	}
	if t.past.Checkpoint != nil && t.past.held() {
		refs = append(refs, strconv.Quote(Previous))
	}
	for _, c := range undone {
		refs = append(refs, strconv.Quote(c.Record)+" (undone)")
	}
	if refs == nil {
		return ""
	}
	return ". `checkpoint` can be " + strings.Join(refs, ", ")
}
