package cdc

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/pgcep/pgcep/internal/pgtest"
)

// BenchmarkBacklog drains one backlog with a Stream and with pg_recvlogical.
func BenchmarkBacklog(b *testing.B) {
	for _, c := range []struct {
		transactions, rows int
		roundTrip          time.Duration
	}{{1000, 1000, 0}, {100_000, 1, 0}, {1000, 1000, 20 * time.Millisecond}} {
		b.Run(fmt.Sprintf("%dx%d/%s", c.transactions, c.rows, c.roundTrip), func(b *testing.B) {
			db := pgtest.NewServer(b).NewDatabase(b)
			db.Exec("CREATE TABLE t (id bigserial, customer int, total numeric(10,2), status text, at timestamptz DEFAULT now())")
			if c.roundTrip > 0 {
				pgtest.NewLink(db, c.roundTrip)
			}
			r := attach(b, db, Config{})
			r.need("t")
			r.install()
			start := r.cursor
			r.Exec(fmt.Sprintf(`DO $$ BEGIN FOR i IN 1..%d LOOP
				INSERT INTO t (customer, total, status) SELECT n %% 10000, n / 7.0, 'paid' FROM generate_series(i, i + %d - 1) n; COMMIT;
			END LOOP; END $$`, c.transactions, c.rows))
			end := pglogrepl.LSN(r.slot().WALEnd)
			r.mark()
			var ours, theirs time.Duration
			for b.Loop() {
				theirs += r.timeRecvlogical(end)
				began := time.Now()
				r.open(start)
				for rows := 0; rows < c.transactions*c.rows; {
					for _, entry := range r.next().Entries {
						rows += len(entry.Events)
					}
				}
				ours += time.Since(began)
				r.close()
			}
			b.ReportMetric(float64(b.N*c.transactions*c.rows)/ours.Seconds(), "rows/s")
			b.ReportMetric(theirs.Seconds()/ours.Seconds(), "x-pg_recvlogical")
		})
	}
}

func (r *rig) timeRecvlogical(end pglogrepl.LSN) time.Duration {
	r.Exec("SELECT pg_copy_logical_replication_slot($1, 'peer')", r.Slot)
	began := time.Now()
	out, err := exec.Command(r.Program("pg_recvlogical"), "-d", r.URL, "-S", "peer", "--start", "-f", os.DevNull, "-F", "0", "-E", end.String(),
		"-o", "proto_version=1", "-o", "publication_names="+r.Slot+"_inserts").CombinedOutput()
	took := time.Since(began)
	if err != nil {
		r.t.Fatalf("%v: %s", err, out)
	}
	r.Await("SELECT pg_drop_replication_slot('peer') IS NOT NULL")
	return took
}
