package app

import (
	"context"
	"errors"
	"log/slog"

	"github.com/pgcep/pgcep/cdc"
	"github.com/pgcep/pgcep/config"
)

// Teardown removes all of pgcep from the database, except the result tables.
func Teardown(ctx context.Context, cfg *config.Config, log *slog.Logger) error {
	db, err := openDatabase(ctx, cfg, log)
	if err != nil {
		return err
	}
	defer db.store.Close()
	err = db.store.Exclusively(ctx, func() error {
		if _, err := db.checkSlot(ctx, cfg.Postgres.Slot); err != nil {
			return err
		}
		return db.cdc.Teardown(ctx)
	})
	if errors.Is(err, cdc.ErrBusy) {
		return errors.New("a running pgcep holds the slot; stop every instance first")
	}
	return err
}
