package cdc

import (
	"io"
	"net"
	"net/url"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pgcep/pgcep/internal/pgtest"
)

// link is a network between pgcep and its server, which can be slow or stand still.
type link struct {
	oneWay  time.Duration
	stalled atomic.Bool
}

// newLink points db.URL at the link. db.Pool stays direct.
func newLink(t testing.TB, db *pgtest.Database, roundTrip time.Duration) *link {
	address, err := url.Parse(db.URL)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	l, server := &link{oneWay: roundTrip / 2}, address.Host
	t.Cleanup(func() { l.stalled.Store(false); _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			if far, err := net.Dial("tcp", server); err == nil {
				go l.carry(near, far)
				go l.carry(far, near)
			}
		}
	}()
	address.Host = listener.Addr().String()
	db.URL = address.String()
	return l
}

func (l *link) carry(from io.Reader, to io.WriteCloser) {
	type packet struct {
		due  time.Time
		data []byte
	}
	packets := make(chan packet, 1<<16)
	go func() {
		defer close(packets)
		for buffer := make([]byte, 1<<20); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			packets <- packet{time.Now().Add(l.oneWay), slices.Clone(buffer[:n])}
		}
	}()
	for p := range packets {
		for time.Sleep(time.Until(p.due)); l.stalled.Load(); {
			time.Sleep(10 * time.Millisecond)
		}
		_, _ = to.Write(p.data) // the reader on the other side sees the end
	}
	_ = to.Close()
}
