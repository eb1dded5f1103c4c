package server

import (
	"encoding/json"

	"amkernel/internal/mcp/rpcline"
)

const firstStateless = rpcline.FirstStateless

func markComplete(json.Unmarshaler, string) error { return nil }
