package offline

import (
	"context"

	"github.com/pgcep/pgcep/cdc"
	"github.com/pgcep/pgcep/config"
	"github.com/pgcep/pgcep/engine"
	"github.com/pgcep/pgcep/engine/dbschema"
	"github.com/pgcep/pgcep/internal/store"
)

// Database is a database that a backtest reads.
type Database struct {
	Source  *cdc.Source
	Catalog *engine.Catalog
	store   *store.Store
}

// Connect reads the catalog of the configuration's database, and changes nothing in it.
func Connect(ctx context.Context, cfg *config.Config) (*Database, error) {
	st, err := store.Open(ctx, cfg.Postgres.URL.Reveal())
	if err != nil {
		return nil, err
	}
	db := &Database{store: st, Source: cdc.New(st.Pool(), cdc.Config{Collections: cfg.CEP.CDC.Collections})}
	if db.Catalog, err = db.Source.Catalog(ctx, nil); err != nil {
		st.Close()
		return nil, err
	}
	// No change is published, so a rule can be tried before its table's identity is altered.
	for i := range db.Catalog.Tables {
		db.Catalog.Tables[i].Identity = dbschema.IdentityFull
	}
	return db, nil
}

// Close ends its connections.
func (db *Database) Close() { db.store.Close() }
