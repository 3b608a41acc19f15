// Package store keeps what pgcep must not lose, in the database that it
// watches: checkpoints, rules, alerts, deliveries and result tables.
package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgcep/pgcep/migrations"
)

const (
	// setupLock is the advisory lock under which one instance at a time migrates or makes the slot.
	setupLock      = 0x7067636570 // "pgcep"
	connectTimeout = 10 * time.Second
	pingTimeout    = 5 * time.Second
	maxConnections = 8
)

// sessionSettings override whatever the server, database or role has set.
var sessionSettings = map[string]string{
	"client_encoding":               "UTF8",
	"datestyle":                     "ISO, MDY",
	"timezone":                      "UTC",
	"intervalstyle":                 "postgres",
	"extra_float_digits":            "3",
	"bytea_output":                  "hex",
	"lc_monetary":                   "C",
	"standard_conforming_strings":   "on",
	"synchronous_commit":            "on",
	"default_transaction_isolation": "read committed",
	"jit":                           "off",
	"statement_timeout":             "0",
	// A frozen instance must not keep its locks from the one that replaces it.
	"idle_in_transaction_session_timeout": "15s",
}

// Store is a pool of connections to the watched database. It is safe for concurrent use.
type Store struct {
	pool         *pgxpool.Pool
	installation string
}

// Open connects to the database and changes nothing in it.
func Open(ctx context.Context, url string) (*Store, error) {
	return OpenWithLimit(ctx, url, maxConnections)
}

// OpenWithLimit is Open for a pool of at most that many connections.
func OpenWithLimit(ctx context.Context, url string, connections int) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's message may quote the password.
		return nil, errors.New("postgres.url is not a valid connection string; write it as postgres://user:password@host:5432/database")
	}
	config.MaxConns, config.PingTimeout = int32(connections), pingTimeout
	conn := config.ConnConfig
	maps.DeleteFunc(conn.RuntimeParams, func(name, _ string) bool { return sessionSettings[strings.ToLower(name)] != "" })
	maps.Copy(conn.RuntimeParams, sessionSettings)
	if conn.RuntimeParams["application_name"] == "" {
		conn.RuntimeParams["application_name"] = "pgcep"
	}
	if conn.ConnectTimeout == 0 {
		conn.ConnectTimeout = connectTimeout
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		// Before 17 there is no such setting, and naming it at start-up would be an error.
		_, err := conn.Exec(ctx, `SELECT set_config('transaction_timeout', '0', false)
			WHERE current_setting('transaction_timeout', true) <> '0'`)
		return err
	}
	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, err
	}
	if err := pool.Ping(ctx); err != nil {
		pool.Close()
		return nil, fmt.Errorf("connect to Postgres: %w", err)
	}
	return &Store{pool: pool}, nil
}

// Close closes every connection.
func (s *Store) Close() { s.pool.Close() }

// Pool returns the connections, for work outside the pgcep schema.
func (s *Store) Pool() *pgxpool.Pool { return s.pool }

// Installation returns the uuid that this database's pgcep schema was given. Migrate reads it.
func (s *Store) Installation() string { return s.installation }

// SchemaVersion returns the version of the pgcep schema, 0 if there is none, and
// the one that Migrate would bring it to. It refuses a newer schema.
func (s *Store) SchemaVersion(ctx context.Context) (have, want int, err error) {
	err = s.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) (err error) {
		have, want, err = migrations.Pending(ctx, conn.Conn())
		return err
	})
	return have, want, err
}

// Migrate creates or upgrades the pgcep schema.
func (s *Store) Migrate(ctx context.Context) error {
	have, want, err := s.SchemaVersion(ctx)
	if err == nil && have < want {
		err = s.whileLocked(ctx, func(conn *pgx.Conn) error {
			_, _, err := migrations.Apply(ctx, conn)
			return err
		})
	}
	if err != nil {
		return err
	}
	if err := s.pool.QueryRow(ctx, `SELECT id::text FROM pgcep.installation`).Scan(&s.installation); err != nil {
		return fmt.Errorf("read pgcep.installation: %w", err)
	}
	return nil
}

// whileLocked runs work while no other instance sets anything up.
func (s *Store) whileLocked(ctx context.Context, work func(*pgx.Conn) error) error {
	pooled, err := s.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	conn := pooled.Hijack()
	defer func() { _ = conn.Close(context.WithoutCancel(ctx)) }() // which unlocks
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock($1)`, setupLock); err != nil {
		return fmt.Errorf("wait for another pgcep to finish setting up: %w", err)
	}
	return work(conn)
}
