package server

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	progressInterval = 100 * time.Millisecond
	maxProgressText  = 8<<10 - len("stdout: ")
)

// A progress passes a cell's latest output to the client. The cell only ever appends to a small buffer, so a slow client cannot slow it.
type progress struct {
	call    *ToolCall
	news    chan struct{}
	cancel  context.CancelFunc
	stopped chan struct{}
	failed  bool

	mu     sync.Mutex
	unsent []unsent // at most one for each stream, the longest waiting first
}

type unsent struct {
	stream string
	text   []byte
}

// startProgress returns nil if the client has not asked for progress.
func startProgress(call *ToolCall) *progress {
	if call.Request.Params.GetProgressToken() == nil {
		return nil
	}
	ctx, cancel := context.WithCancel(call.Ticket.Context())
	p := &progress{call: call, news: make(chan struct{}, 1), cancel: cancel, stopped: make(chan struct{})}
	call.Listener = p.note
	go p.run(ctx)
	return p
}

func (p *progress) note(stream string, data []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := 0
	for i < len(p.unsent) && p.unsent[i].stream != stream {
		i++
	}
	if i == len(p.unsent) {
		p.unsent = append(p.unsent, unsent{stream: stream})
	}
	p.unsent[i].text = latest(append(p.unsent[i].text, latest(data)...))
	p.announce()
}

func latest(text []byte) []byte { return text[max(len(text)-maxProgressText, 0):] }

func (p *progress) announce() {
	select {
	case p.news <- struct{}{}:
	default:
	}
}

func (p *progress) next() (message string, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.unsent) == 0 {
		return "", false
	}
	first := p.unsent[0]
	if p.unsent = p.unsent[1:]; len(p.unsent) > 0 {
		p.announce()
	}
	// A one-byte stand-in keeps the message within its limit.
	return first.stream + ": " + strings.ToValidUTF8(string(first.text), "?"), true
}

func (p *progress) run(ctx context.Context) {
	defer close(p.stopped)
	request := p.call.Request
	for sent := 0; !p.failed; {
		select {
		case <-p.news:
		case <-ctx.Done():
			return
		}
		message, ok := p.next()
		if !ok {
			continue
		}
		sent++
		p.failed = request.Session.NotifyProgress(p.call.Context, &mcp.ProgressNotificationParams{
			ProgressToken: request.Params.GetProgressToken(), Progress: float64(sent), Message: message,
		}) != nil
		select {
		case <-time.After(progressInterval):
		case <-ctx.Done():
			return
		}
	}
}

// stop returns once no more progress can be sent, with the value of output.live.
func (p *progress) stop() string {
	if p == nil {
		return "unavailable"
	}
	p.cancel()
	if <-p.stopped; p.failed {
		return "failed"
	}
	return "progress"
}
