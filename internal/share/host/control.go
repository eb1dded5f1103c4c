package host

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"amkernel/internal/run/kernel"
	"amkernel/internal/run/mailbox"
	"amkernel/internal/run/scheduler"
)

// statusPatience is short, since one frozen host must not hold up the list.
const statusPatience = 5 * time.Second

// call makes one request of a running host.
func (s Share) call(r request, limit time.Duration) (response, error) {
	if err := supported(); err != nil {
		return response{}, err
	}
	conn, err := s.dial()
	if err != nil {
		return response{}, err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(limit))
	answer, err := ask(conn, r)
	if err == nil && r.Op == opStop {
		_, _ = io.Copy(io.Discard, conn) // until the process has ended
	}
	return answer, err
}

// Send leaves a message for one agent or, if to is empty, for all but the sender. It returns the recipients.
func (s Share) Send(from, to, text string) ([]string, error) {
	if err := mailbox.CheckMessage(text); err != nil {
		return nil, err
	}
	answer, err := s.call(request{Op: opSend, Agent: from, To: to, Text: text}, patience)
	if err != nil {
		return nil, fmt.Errorf("cannot send to %q: %w", s.name, err)
	}
	return answer.Recipients, nil
}

// Stop ends the share's host, which first saves its state unless that is to be discarded.
// With no host running, discarding removes the saved state.
func (s Share) Stop(discard bool) (Stopped, error) {
	for deadline := time.Now().Add(handoverPatience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		answer, err := s.call(request{Op: opStop, Discard: discard}, 24*time.Hour)
		stopped := answer.Stopped
		if errors.Is(err, errNoHost) {
			stopped, err = s.stopWithoutHost(discard)
		}
		if err != nil && !errors.Is(err, errHungUp) {
			return Stopped{}, fmt.Errorf("cannot stop %q: %w", s.name, err)
		}
		if stopped != nil {
			stopped.name, stopped.discarded = s.name, discard
			return *stopped, nil
		}
	}
	return Stopped{}, fmt.Errorf("cannot stop %q: a process holds %s but does not answer", s.name, s.path(lockFile))
}

// stopWithoutHost returns nil if a host is on its way in or out.
func (s Share) stopWithoutHost(discard bool) (*Stopped, error) {
	lock, err := tryLock(s.path(lockFile))
	if errors.Is(err, os.ErrNotExist) {
		return nil, errNoHost
	}
	if lock == nil {
		return nil, err
	}
	defer lock.Close()
	last, err := s.readManifest()
	switch {
	case discard && (err != nil || last.Lineage != ""):
		return &Stopped{}, s.forget()
	case last.Saved:
		return &Stopped{already: true}, nil
	}
	return nil, errNoHost
}

// List describes the shares that are running or have left something behind, by name.
func List(dataDir string) ([]Status, error) {
	shares, err := list(dataDir)
	all := []Status{}
	for _, share := range shares {
		if status := share.status(); status != nil {
			all = append(all, *status)
		}
	}
	return all, err
}

func (s Share) status() *Status {
	answer, err := s.call(request{Op: opStatus}, statusPatience)
	if answer.Status != nil {
		return answer.Status
	}
	var last manifest
	if errors.Is(err, errNoHost) || errors.Is(err, errHungUp) {
		last, err = s.readManifest()
	}
	status := &Status{
		Name: s.name, State: died, Since: last.Since, Agents: []string{}, Kernels: []scheduler.KernelStatus{},
		Workspace: last.Settings.Get(Workspace), Python: last.Settings.Get(Interpreter),
	}
	switch {
	case err != nil:
		status.State, status.Error = unknown, err.Error()
	case last.Saved:
		status.State = saved
		for _, name := range last.Kernels {
			status.Kernels = append(status.Kernels, scheduler.KernelStatus{Name: name, Status: kernel.Status{State: kernel.Hibernated}})
		}
	case last.Lineage == "":
		return nil
	}
	return status
}
