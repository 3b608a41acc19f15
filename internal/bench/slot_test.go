package bench

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/pgcep/pgcep/internal/e2e"
	"github.com/pgcep/pgcep/internal/pgtest"
)

const ordersTable = `CREATE TABLE orders (id bigserial PRIMARY KEY, k int, kind int, total numeric(10,2), status text, at timestamptz DEFAULT now())`

const fiveRules = `
CREATE RULE tumbling AS SELECT k, COUNT(*) AS n, SUM(total) AS total FROM INSERTED(orders) WINDOW TUMBLING(10 SECONDS) GROUP BY k ACTION db_write('tumbling');
CREATE RULE hopping AS SELECT k, COUNT(*) AS n, SUM(total) AS total FROM INSERTED(orders) WINDOW SLIDING(20 SECONDS, 10 SECONDS) GROUP BY k ACTION db_write('hopping');
CREATE RULE session AS SELECT k, COUNT(*) AS n, SUM(total) AS total FROM INSERTED(orders) WINDOW SESSION(10 SECONDS) GROUP BY k ACTION db_write('session');
CREATE RULE sequence AS SELECT k, b.id PATTERN SEQUENCE(INSERTED(orders)[kind = 1], INSERTED(orders)[kind = 2] AS b) WITHIN 1 HOUR GROUP BY k ACTION db_write('sequence');
CREATE RULE filter AS SELECT id FROM INSERTED(orders) WHERE total > 999 ACTION db_write('filter');
`

// writeBacklog writes orders over 10,000 keys, and last one that passes every filter. It returns that one's id.
func writeBacklog(db *pgtest.Database, transactions, rows int) int64 {
	db.Exec(fmt.Sprintf(`DO $$ BEGIN FOR i IN 1..%d LOOP
		SET LOCAL synchronous_commit = off;
		INSERT INTO orders (k, kind, total, status)
		SELECT random() * 9999, random() * 50, random() * 1000, 'paid' FROM generate_series(1, %d);
		COMMIT;
	END LOOP; END $$`, transactions, rows))
	return pgtest.Value[int64](db, `INSERT INTO orders (k, kind, total) VALUES (0, 0, 1000) RETURNING id`)
}

// recvlogical returns pg_recvlogical, set to discard what the slot "peer" gives of pgcep's publications.
func recvlogical(db *pgtest.Database, args ...string) *exec.Cmd {
	return exec.Command(db.Program("pg_recvlogical"), append([]string{
		"--dbname", db.URL, "--slot", "peer", "--start", "--file", os.DevNull, "--fsync-interval", "0", "--option", "proto_version=1",
		"--option", "publication_names=" + pgtest.Value[string](db, `SELECT string_agg(pubname, ',') FROM pg_publication`),
	}, args...)...)
}

// createPeerSlot copies pgcep's, so that both begin to decode at the same place.
func createPeerSlot(db *pgtest.Database) {
	db.Exec(`SELECT pg_copy_logical_replication_slot($1, 'peer')`, db.Slot)
}

func dropPeerSlot(db *pgtest.Database) {
	db.Await(`SELECT NOT active FROM pg_replication_slots WHERE slot_name = 'peer'`)
	db.Exec(`SELECT pg_drop_replication_slot('peer')`)
}

// drain times pgcep from its start until the query holds.
func drain(p *e2e.Project, done string, args ...any) (run *e2e.Process, took time.Duration) {
	took = timed(func() {
		run = p.Launch()
		for !pgtest.Value[bool](p.DB, done, args...) && !run.Exited() {
			time.Sleep(20 * time.Millisecond)
		}
	})
	return run, took
}

func BenchmarkDrain(b *testing.B) {
	for _, c := range []struct {
		name               string
		transactions, rows int
		roundTrip          time.Duration
	}{
		{"1,000,000 rows in 1,000-row transactions", 1000, 1000, 0},
		{"100,000 one-row transactions", 100_000, 1, 0},
		{"1,000,000 rows over a 20 ms link", 1000, 1000, 20 * time.Millisecond},
	} {
		b.Run(c.name, func(b *testing.B) {
			db := durable(b)
			if db.Exec(ordersTable); c.roundTrip > 0 {
				pgtest.NewLink(db, c.roundTrip)
			}
			p := e2e.NewProject(b, db, fiveRules, defaults)
			run := p.Start()
			var ours, theirs []time.Duration
			for range rounds {
				run.Stop()
				createPeerSlot(db)
				last := writeBacklog(db, c.transactions, c.rows)
				peer := recvlogical(db, "--endpos", pgtest.Value[string](db, `SELECT pg_current_wal_lsn()::text`))
				theirs = append(theirs, timed(func() { must(b, peer.Run()) }))
				dropPeerSlot(db)
				var took time.Duration
				run, took = drain(p, `SELECT EXISTS (SELECT FROM filter WHERE id = $1)`, last)
				ours = append(ours, took)
			}
			checkFiveRules(b, db)
			rows, factor := c.transactions*c.rows, ratio(median(theirs), median(ours))
			r := row{
				work: "Drain " + c.name + " through five rules", ours: rate(rows, median(ours), "rows"),
				baseline: "`pg_recvlogical` " + rate(rows, median(theirs), "rows"), compared: times(factor),
			}
			if c.roundTrip == 0 {
				r.target, r.met = "≥ 1.5×", factor >= 1.5
			}
			report(r)
		})
	}
}

// checkFiveRules waits for the windows to close, and compares each rule's results with SQL.
func checkFiveRules(b *testing.B, db *pgtest.Database) {
	rows := pgtest.Value[int64](db, `SELECT count(*) FROM orders`)
	db.Await(`SELECT coalesce(sum(n), 0) >= 2 * $1::bigint FROM hopping`, rows)
	db.Await(`SELECT coalesce(sum(n), 0) >= $1::bigint FROM session`, rows)
	const totals = `SELECT k, count(*), sum(total) FROM orders GROUP BY k`
	for got, want := range map[string]string{
		`SELECT k, sum(n), sum(total) FROM tumbling GROUP BY k`:        totals,
		`SELECT k, sum(n) / 2, sum(total) / 2 FROM hopping GROUP BY k`: totals,
		`SELECT k, sum(n), sum(total) FROM session GROUP BY k`:         totals,
		`SELECT id FROM filter`:                                        `SELECT id FROM orders WHERE total > 999`,
		`SELECT id FROM sequence`: `SELECT id FROM (SELECT id, kind, lag(kind) OVER (PARTITION BY k ORDER BY id) AS before
			FROM orders WHERE kind IN (1, 2)) o WHERE kind = 2 AND before = 1`,
	} {
		expectSameRows(b, db, got, want)
	}
}

func expectSameRows(b *testing.B, db *pgtest.Database, got, want string) {
	query := fmt.Sprintf(`SELECT count(*) FROM (((%[1]s) EXCEPT ALL (%[2]s)) UNION ALL ((%[2]s) EXCEPT ALL (%[1]s))) d`, got, want)
	expect(b, "rows that differ in "+got, pgtest.Value[int64](db, query), 0)
}

func BenchmarkWriteEveryEvent(b *testing.B) {
	const transactions, rows = 500, 1000
	db := durable(b)
	db.Exec(ordersTable)
	p := e2e.NewProject(b, db, `CREATE RULE every AS FROM INSERTED(orders) ACTION db_write('copies');
		CREATE RULE last AS SELECT id FROM INSERTED(orders) WHERE kind = 0 AND status IS NULL ACTION db_write('last');`, defaults)
	run := p.Start()
	file := b.TempDir() + "/rows"
	psql := func(command string) {
		out, err := exec.Command(db.Program("psql"), "--no-psqlrc", db.URL, "--command", command).CombinedOutput()
		if err != nil {
			b.Fatalf("%v: %s", err, out)
		}
	}
	var ours, theirs []time.Duration
	for range rounds {
		run.Stop()
		db.Exec(`TRUNCATE copies`)
		last := writeBacklog(db, transactions, rows)
		var took time.Duration
		run, took = drain(p, `SELECT EXISTS (SELECT FROM last WHERE id = $1)`, last)
		ours = append(ours, took)
		expectSameRows(b, db, `SELECT id, k, total, at FROM copies`, fmt.Sprintf(`SELECT id, k, total, at FROM orders WHERE id >= %d`, last-transactions*rows))
		psql(`\copy copies TO '` + file + `'`)
		db.Exec(`DROP TABLE IF EXISTS plain; CREATE TABLE plain (LIKE copies INCLUDING ALL)`)
		theirs = append(theirs, timed(func() { psql(`\copy plain FROM '` + file + `'`) }))
	}
	factor := ratio(median(theirs), median(ours))
	report(row{
		"A rule that writes each of 500,000 rows to a table", rate(transactions*rows, median(ours), "rows"),
		"`COPY` " + rate(transactions*rows, median(theirs), "rows"), times(factor), "≥ 0.33×", factor >= 1.0/3,
	})
}

var pgbenchReport = regexp.MustCompile(`(?s)actually processed: (\d+).*tps = ([\d.]+)`)

func BenchmarkPgbench(b *testing.B) {
	db := durable(b)
	pgbench := func(args ...string) []byte {
		out, err := exec.Command(db.Program("pgbench"), append(args, db.URL)...).CombinedOutput()
		if err != nil {
			b.Fatalf("%v: %s", err, out)
		}
		return out
	}
	position := func() int64 { return pgtest.Value[int64](db, `SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint`) }
	load := func() float64 {
		tps, err := strconv.ParseFloat(string(pgbenchReport.FindSubmatch(pgbench("--no-vacuum", "--client=4", "--time=10"))[2]), 64)
		must(b, err)
		return tps
	}
	pgbench("--initialize", "--scale=10")
	p := e2e.NewProject(b, db, `
		CREATE RULE turnover AS SELECT tid, COUNT(*) AS n, SUM(delta) AS delta FROM INSERTED(pgbench_history)
		WINDOW TUMBLING(5 SECONDS) GROUP BY tid ACTION db_write('turnover');
		CREATE RULE overdrawn AS SELECT aid, abalance FROM UPDATED(pgbench_accounts) WHERE abalance < -9000 ACTION alert('bank', '${aid} is at ${abalance}');`, defaults)
	run := p.Start()
	load() // warms the cache, and writes the pages' first images
	var ours, theirs []float64
	for range rounds {
		ours = append(ours, load())
		run.Stop()
		createPeerSlot(db)
		peer := recvlogical(db)
		must(b, peer.Start())
		theirs = append(theirs, load())
		must(b, peer.Process.Signal(os.Interrupt))
		must(b, peer.Wait())
		dropPeerSlot(db)
		run = p.Start()
	}
	db.Await(`SELECT (SELECT sum(n) FROM turnover) >= count(*) FROM pgbench_history`)
	expectSameRows(b, db, `SELECT tid, sum(n), sum(delta) FROM turnover GROUP BY tid`, `SELECT tid, count(*), sum(delta) FROM pgbench_history GROUP BY tid`)
	factor := ratio(median(ours), median(theirs))
	report(row{
		"pgbench, 4 clients, with two rules attached", fmt.Sprintf("%.0f tx/s", median(ours)),
		fmt.Sprintf("with `pg_recvlogical` %.0f tx/s", median(theirs)), times(factor), "≥ 0.95×", factor >= 0.95,
	})

	const idle = 10 * time.Second
	before := position()
	time.Sleep(idle)
	report(row{work: "WAL added by heartbeats and checkpoints, with no results", ours: fmt.Sprintf("%.0f B/s", float64(position()-before)/idle.Seconds())})
}
