package server

import (
	"encoding/json"
)

// Revisions are dates, so they compare as text.
const (
	firstWithoutBatches = "2025-06-18"

	// firstStateless has no handshake and no sessions, and its servers send no requests: they answer
	// `input_required`, and the client calls again.
	firstStateless = "2026-07-28"
)

// markComplete gives an empty result the resultType that firstStateless requires. The SDK sets that
// private field only in results of its own handlers, which route passes by.
func markComplete(empty json.Unmarshaler, revision string) error {
	if revision < firstStateless {
		return nil
	}
	return empty.UnmarshalJSON([]byte(`{"resultType":"complete"}`))
}
