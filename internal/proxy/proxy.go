// Package proxy stands between an MCP client and any stdio server. It starts
// the server late, rests it when idle and leaves none of its processes behind.
package proxy

// Profile says what an idle child's state is worth.
type Profile string

// The profiles.
const (
	Session     Profile = "session"     // after the first tools/call, pause the child
	Restartable Profile = "restartable" // always end it
)

const maxLine = 16 << 20
