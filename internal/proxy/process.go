package proxy

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"amkernel/internal/system/proctree"
)

const (
	// exitGrace is how long a child gets to exit after the end of its input, and again after SIGTERM.
	exitGrace = time.Second
	// hurriedGrace replaces both once the proxy itself is signalled: clients follow with SIGKILL within half a second.
	hurriedGrace = 150 * time.Millisecond
)

// supervise runs one child from its start until its whole tree is gone.
func (p *proxy) supervise(c *child) {
	select {
	case <-c.dismissed:
		return
	default:
	}
	tree, input, output, err := p.spawn()
	if err != nil {
		p.childFailed(c, err.Error())
		return
	}
	defer output.Close()
	p.update(func() { p.tree = tree })
	go func() {
		c.outbox.writeTo(input)
		input.Close()
	}()
	var readErr error
	read := make(chan struct{})
	go func() {
		defer close(read)
		readErr = p.readChild(c, output)
	}()

	reason := ""
	select {
	case <-c.dismissed:
	case <-tree.Done():
	case <-c.outbox.ended:
		reason = "it closed its input"
	case <-read:
		reason = "it closed its output"
		if readErr != nil {
			p.childFailed(c, "it sent a line longer than 16 MiB")
			output.Close()
		}
	}
	// Pipes close a moment before an exit is reported, and the exit says more.
	select {
	case <-c.dismissed:
	case <-tree.Done():
		reason = "it ended with " + tree.Exit().String()
		_ = tree.Kill() // descendants may hold the pipe open; Close reports what remains
		c.awaitLastWords(read)
	case <-time.After(exitGrace):
	}
	p.childFailed(c, reason)

	c.outbox.finish()
	endGently(p.signalled, tree)
	err = tree.Close()
	input.Close()
	p.update(func() {
		p.tree = nil
		if err != nil {
			p.leak = fmt.Errorf("ending the server: %w", err)
		}
	})
	go debug.FreeOSMemory() // an idle runtime would keep what the largest messages took
}

func (p *proxy) childFailed(c *child, reason string) {
	p.update(func() {
		if p.child == c {
			p.fault(reason)
		}
	})
}

// awaitLastWords lets the answers of a child that has exited reach the client, however slowly that reads.
func (c *child) awaitLastWords(read <-chan struct{}) {
	for {
		select {
		case <-read:
			return
		case <-c.dismissed:
			return
		case <-time.After(exitGrace):
			if !c.heldBack.Load() {
				return
			}
		}
	}
}

// endGently gives a child whose input is being closed the chance to save its work.
func endGently(signalled context.Context, tree *proctree.Tree) {
	// These fail only for a tree that is gone or cannot do it, and Close follows either way.
	_ = tree.Continue()
	if await(signalled, tree.Done(), exitGrace) {
		return
	}
	_ = tree.Terminate()
	if !await(signalled, tree.Done(), exitGrace) && signalled.Err() != nil {
		await(context.Background(), tree.Done(), hurriedGrace)
	}
}

func (p *proxy) spawn() (tree *proctree.Tree, input, output *os.File, err error) {
	childInput, input, err := os.Pipe()
	if err != nil {
		return nil, nil, nil, err
	}
	defer childInput.Close()
	output, childOutput, err := os.Pipe()
	if err != nil {
		input.Close()
		return nil, nil, nil, err
	}
	defer childOutput.Close()
	tree, err = proctree.Start(proctree.Spec{
		Path: p.Command[0], Args: p.Command[1:], Dir: p.Dir, Env: p.Env,
		Stdin: childInput, Stdout: childOutput, Stderr: p.Stderr,
		KillDetached: true,
	})
	if err != nil {
		input.Close()
		output.Close()
		return nil, nil, nil, err
	}
	return tree, input, output, nil
}
