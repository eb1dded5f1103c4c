package govern

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"amkernel/internal/memory"
	"amkernel/internal/run/kernel"
)

// An entry is what a request from kernel_py/amkernel/_memory.py is about.
type entry struct {
	store      *memory.Store
	agent, key string
	value      json.RawMessage
}

func (g *Governor) memoryServices() map[string]kernel.Service {
	return map[string]kernel.Service{
		"memory.get":        g.memoryService(func(e entry) (any, error) { return found(e.store.Get(e.agent, e.key)) }),
		"memory.pop":        g.memoryService(func(e entry) (any, error) { return found(e.store.Pop(e.agent, e.key)) }),
		"memory.setdefault": g.memoryService(func(e entry) (any, error) { return found(e.store.SetDefault(e.agent, e.key, e.value)) }),
		"memory.set":        g.memoryService(func(e entry) (any, error) { return nil, e.store.Set(e.agent, e.key, e.value) }),
		"memory.keys":       g.memoryService(func(e entry) (any, error) { return e.store.Keys(e.agent) }),
		"memory.clear":      g.memoryService(func(e entry) (any, error) { return nil, e.store.Clear(e.agent) }),
	}
}

// found makes a list of one value or none, since null is a value too.
func found(value json.RawMessage, err error) (any, error) {
	if errors.Is(err, memory.ErrNotFound) {
		return nil, nil
	}
	return []json.RawMessage{value}, err
}

func (g *Governor) memoryService(operate func(entry) (any, error)) kernel.Service {
	return func(_ context.Context, request kernel.Request) (any, error) {
		var head struct{ Key string }
		store, storeErr := g.memory()
		value, bodyErr := io.ReadAll(io.LimitReader(request.Body, memory.MaxValueBytes+1))
		if err := errors.Join(storeErr, bodyErr, json.Unmarshal(request.Head, &head)); err != nil {
			return nil, err
		}
		answer, err := operate(entry{store, request.Agent, head.Key, value})
		switch {
		case err == nil:
			return answer, nil
		case errors.Is(err, memory.ErrQuota):
			return nil, &kernel.Exception{Type: "QuotaError", Message: err.Error()}
		case errors.Is(err, memory.ErrInvalid):
			return nil, &kernel.Exception{Type: "ValueError", Message: err.Error()}
		}
		return nil, &kernel.Exception{Type: "OSError", Message: err.Error()}
	}
}
