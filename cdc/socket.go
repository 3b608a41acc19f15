package cdc

import (
	"net"
	"sync/atomic"
	"time"
)

// A reader that takes each message as it comes makes the walsender spend most
// of its time waking it. While behind, we leave the socket alone for a moment:
// its small buffer fills, and from then on the server's writes only queue.
const (
	gulpBytes = 1 << 20
	gulpPause = 5 * time.Millisecond
	// A fixed receive buffer caps throughput at its size per round trip, so only a near server gets one.
	nearReceiveBuffer = 256 << 10
	nearRoundTrip     = 500 * time.Microsecond
)

// socket reads in large gulps. It sits below TLS, which would hand over one message a call.
type socket struct {
	net.Conn
	buffer, unread []byte
	// paced is set while the stream is behind.
	paced   bool
	emptied time.Time

	// waiting is set during a read, and quietTicks counts the status ticks that found it so since data last came.
	waiting    atomic.Bool
	quietTicks atomic.Int64
}

func (s *socket) Read(p []byte) (int, error) {
	if len(s.unread) == 0 {
		if err := s.gulp(); err != nil {
			return 0, err
		}
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *socket) gulp() error {
	if s.buffer == nil {
		s.buffer = make([]byte, gulpBytes)
	}
	if s.paced {
		time.Sleep(gulpPause - time.Since(s.emptied))
	}
	s.waiting.Store(true)
	n, err := s.Conn.Read(s.buffer)
	s.waiting.Store(false)
	if n == 0 {
		return err
	}
	s.quietTicks.Store(0)
	s.unread = s.buffer[:n]
	// A large gulp means that the server is ahead of us already, and a pause would only cap the rate.
	if n < nearReceiveBuffer/2 {
		s.emptied = time.Now()
	}
	return nil
}

func (s *socket) tune(roundTrip time.Duration) {
	if tcp, ok := s.Conn.(*net.TCPConn); ok && roundTrip < nearRoundTrip {
		_ = tcp.SetReadBuffer(nearReceiveBuffer) // without it, only slower
	}
}
