package cdc

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgcep/pgcep/cdc/pgoutput"
	"github.com/pgcep/pgcep/engine/dbschema"
)

// How long after its commit a change must be sent for reads to be paced, and for a batch to be Behind.
const (
	pacedLag  = 100 * time.Millisecond
	behindLag = time.Second
)

var errClosed = errors.New("the stream is closed")

// Stream is the slot's log. One goroutine calls Resume, SetNeeds, StopAt and
// Next; any may call the rest. After an error, the only way on is a new Stream.
type Stream struct {
	source *Source
	conn   *pgconn.PgConn
	socket *socket
	// ctx ends with the stream, and its cause is the reason.
	ctx        context.Context
	fail       context.CancelCauseFunc
	background sync.WaitGroup
	closing    sync.Once

	// reading is held by Next, so that Close can wait for it.
	reading sync.Mutex
	decoder decoder
	// lag is how long after its commit the latest change was sent.
	lag time.Duration

	doubts    pendingDoubts
	status    status
	heartbeat heartbeat
	lastNext  atomic.Int64
}

// SetNeeds says which tables and columns to decode, from the next batch on.
func (st *Stream) SetNeeds(needs dbschema.Needs) { st.decoder.relations.setNeeds(needs) }

// StopAt makes one batch end, with Reached set, before the first transaction
// that commits at or after lsn. Nothing past lsn may have been read yet.
func (st *Stream) StopAt(lsn uint64) {
	st.decoder.stopAt = lsn
	st.heartbeat.soon()
}

// Next waits for more of the log. If ctx ends first it returns ctx.Err(), and the stream is unharmed.
func (st *Stream) Next(ctx context.Context) (*Batch, error) {
	st.reading.Lock()
	defer st.reading.Unlock()
	defer context.AfterFunc(ctx, st.interrupt)()
	st.lastNext.Store(math.MaxInt64)
	defer func() { st.lastNext.Store(time.Now().UnixNano()) }()

	if !st.doubts.recalled {
		if err := st.recallDoubts(); err != nil {
			st.fail(err)
		}
		st.doubts.recalled = true
	}
	d, b := &st.decoder, &st.decoder.batch
	b.reset()
	d.wholeRows = st.source.config.WholeRows
	for st.ctx.Err() == nil && b.empty() {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := st.fill(); errors.Is(err, os.ErrDeadlineExceeded) {
			_ = st.socket.SetReadDeadline(time.Time{}) // a closed socket fails the next read
		} else if err != nil {
			st.fail(st.source.explain(st.ctx, err))
		}
	}
	if st.ctx.Err() != nil {
		return nil, context.Cause(st.ctx)
	}
	b.closeRun()
	b.Doubts, b.End, b.Behind = st.doubts.take(), d.cursor, st.lag > behindLag
	if d.wholeRows {
		b.Whole = b.whole
	}
	return b, nil
}

// abandon hangs up without waiting for Close, since the reader may be stuck in a commit that waits for this very connection.
func (st *Stream) abandon(reason error) {
	if st.ctx.Err() == nil {
		st.source.log.Error("giving up the slot", "reason", reason)
	}
	st.fail(reason)
	_ = st.socket.Close()
}

func (st *Stream) interrupt() { _ = st.socket.SetReadDeadline(time.Unix(1, 0)) }

// fill decodes until the batch is full or nothing more has arrived.
func (st *Stream) fill() error {
	frontend := st.conn.Frontend()
	for {
		message, err := frontend.Receive()
		if err != nil {
			return err
		}
		if err := st.handle(message); err != nil {
			return err
		}
		if st.decoder.batch.full() || len(st.socket.unread) == 0 && frontend.ReadBufferLen() == 0 {
			return nil
		}
	}
}

func (st *Stream) handle(message pgproto3.BackendMessage) error {
	switch m := message.(type) {
	case *pgproto3.CopyData:
		return st.data(m.Data)
	case *pgproto3.ErrorResponse:
		return pgconn.ErrorResponseToPgError(m)
	case *pgproto3.NoticeResponse:
		// From 18, a missing publication is only a warning, and its rows are skipped.
		if m.Code == codeWrongState {
			return pgconn.ErrorResponseToPgError((*pgproto3.ErrorResponse)(m))
		}
		st.source.log.Warn("Postgres warned while decoding", "message", m.Message)
	case *pgproto3.CopyDone, *pgproto3.CommandComplete:
		return errServerStopping
	}
	return nil
}

// data reads one message of the replication protocol:
//
//	'w' start LSN (8) end LSN (8) send time (8) pgoutput message
//	'k' end LSN (8) send time (8) reply requested (1)
func (st *Stream) data(data []byte) error {
	switch {
	case len(data) > 25 && data[0] == pglogrepl.XLogDataByteID:
		d := &st.decoder
		if err := d.decode(data[25:]); err != nil {
			return fmt.Errorf("in the transaction that commits at %s: %w", pglogrepl.LSN(d.tx.CommitLSN), err)
		}
		// The send time steers only pacing, never the clock.
		st.socket.sent = pgoutput.UnixMicros(binary.BigEndian.Uint64(data[17:]))
		if d.tx.Time != 0 {
			st.lag = time.Duration(st.socket.sent-d.tx.Time) * time.Microsecond
			st.socket.paced = st.lag > pacedLag
			d.wholeRows = d.wholeRows && st.lag <= behindLag
		}
		return nil
	case len(data) == 18 && data[0] == pglogrepl.PrimaryKeepaliveMessageByteID:
		if data[17] != 0 {
			return st.status.replyRequested()
		}
		return nil
	}
	return fmt.Errorf("%w: unknown replication message", pgoutput.ErrMalformed)
}

// Close reports the last Confirm and gives up the slot.
func (st *Stream) Close() error {
	st.closing.Do(func() {
		st.fail(errClosed)
		st.background.Wait()
		st.reading.Lock()
		defer st.reading.Unlock()
		st.socket.paced = false
		sayGoodbye(st.conn.Conn(), st.status.message(false))
	})
	return nil
}
