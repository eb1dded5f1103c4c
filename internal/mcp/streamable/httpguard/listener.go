package httpguard

import (
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const maxConnections = 256

// boundedListener closes connections past maxConnections at once, and gives the others a limit on stalled writes.
type boundedListener struct {
	*net.TCPListener
	stall time.Duration
	log   *slog.Logger
	open  atomic.Int32
}

func (l *boundedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.AcceptTCP()
		if err != nil {
			return nil, err
		}
		if l.open.Load() < maxConnections {
			l.open.Add(1)
			return &boundedConn{conn, l.stall, sync.OnceFunc(func() { l.open.Add(-1) })}, nil
		}
		l.log.Info("refused a connection past the limit", "limit", maxConnections)
		_ = conn.Close()
	}
}

type boundedConn struct {
	*net.TCPConn
	stall   time.Duration
	release func()
}

// Write fails once the peer stops reading. The deadline is per piece, so a slow link may take as long as it needs.
func (c *boundedConn) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		if err = c.SetWriteDeadline(time.Now().Add(c.stall)); err == nil {
			var n int
			n, err = c.TCPConn.Write(data[written:min(len(data), written+256<<10)])
			written += n
		}
	}
	return written, err
}

func (c *boundedConn) Close() error {
	c.release()
	return c.TCPConn.Close()
}
