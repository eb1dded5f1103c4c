package host

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"amkernel/internal/run/kernel"
	"amkernel/internal/run/scheduler"
	"amkernel/internal/share/store"
)

// resume takes up what the last host left.
func (h *host) resume() error {
	last, err := h.Share.ReadManifest()
	if err != nil {
		return err
	}
	h.manifest = store.Manifest{Version: store.ManifestVersion, Lineage: last.Lineage, Since: h.started, Settings: h.Settings()}
	if !last.Saved || !h.Share.HoldsState(last) {
		h.manifest.Lineage, h.afterDeath = rand.Text(), last.Lineage != ""
	}
	if h.Share.HoldsState(last) {
		if err := h.loadSaved(); err != nil {
			return err
		}
	}
	if err := h.Share.WriteManifest(h.manifest); err != nil {
		return err
	}
	h.prune()
	return nil
}

// loadSaved hands saved state to the scheduler. A kernel loads its file at its next cell.
func (h *host) loadSaved() error {
	entries, err := os.ReadDir(h.savedPath(""))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if name, ok := kernelOf(entry.Name()); ok {
			if err := h.Server.Scheduler.Resume(name, h.savedPath(entry.Name())); err != nil {
				return err
			}
			h.resumed[name] = true
		}
	}

	data, err := os.ReadFile(h.savedPath(store.MailFile))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	agents, parseErr := store.ParseMail(data)
	if err != nil || parseErr != nil {
		return fmt.Errorf("%s is damaged or from a newer amkernel; removing it gives up only undelivered results and messages", h.savedPath(store.MailFile))
	}
	for agent, owed := range agents {
		err = errors.Join(err, h.Server.Scheduler.AddOwed(agent, owed))
	}
	return err
}

// prune leaves only the files of kernels that have yet to load them.
func (h *host) prune() {
	kernels, _ := h.Server.Scheduler.Status()
	entries, _ := os.ReadDir(h.savedPath(""))
	for _, entry := range entries {
		name, _ := kernelOf(entry.Name())
		if !slices.ContainsFunc(kernels, func(k scheduler.KernelStatus) bool {
			return k.Name == name && k.State == kernel.Hibernated && h.resumed[name]
		}) {
			_ = os.Remove(h.savedPath(entry.Name()))
		}
	}
}

// reportLoss tells an agent, once, if the state that it may expect is gone. The caller holds h.mu.
func (h *host) reportLoss(agent, knownLineage string) {
	replaced := knownLineage != "" && knownLineage != h.manifest.Lineage
	if !replaced && (!h.afterDeath || h.told[agent]) {
		return
	}
	h.told[agent] = true
	cause := "was stopped without its state"
	if h.afterDeath {
		cause = "died"
	}
	h.Server.Scheduler.Mailbox.Notify(agent, fmt.Sprintf("State was lost: the previous host of %q %s, and a new one started at %s. "+
		"The variables, imports, artifacts and undelivered results that it held are gone; recreate what you need.",
		h.Share.Name, cause, h.started.Format(time.RFC3339)))
}
