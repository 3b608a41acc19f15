package app

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/pgcep/pgcep/cdc"
	"github.com/pgcep/pgcep/config"
	"github.com/pgcep/pgcep/engine"
)

// lastWordsTimeout bounds what is still written once the instance is stopping.
const lastWordsTimeout = 3 * time.Second

// Reset gives up the changes that pgcep has not read, and has it go on from now
// in a new slot. Open windows are kept, unless discardState is set.
func Reset(ctx context.Context, cfg *config.Config, log *slog.Logger, discardState bool) error {
	db, err := openDatabase(ctx, cfg, log)
	if err != nil {
		return err
	}
	defer db.store.Close()
	if !db.hasSchema {
		return errors.New("pgcep has never run on this database, so there is nothing to reset")
	}
	rules, err := db.check(ctx, cfg)
	if err != nil {
		return err
	}
	if err := db.migrate(ctx); err != nil {
		return err
	}
	err = db.store.Exclusively(ctx, func() error {
		record, err := db.checkSlot(ctx, cfg.Postgres.Slot)
		if err != nil {
			return err
		}
		keepState := record.Started && !discardState
		if keepState {
			if _, err := db.store.State(ctx, mainPipeline); err != nil {
				return withStateAdvice(err)
			}
		}
		return withStateAdvice(db.newSlot(ctx, cfg.Postgres.Slot, rules, keepState))
	})
	if errors.Is(err, cdc.ErrBusy) {
		return errors.New("a running pgcep holds the slot; stop it first")
	} else if err != nil {
		return err
	}
	message := "pgcep was reset: the changes that it had not read are skipped, and pending absence timers are discarded."
	if discardState {
		message = "pgcep was reset: the changes that it had not read are skipped, and all open windows and patterns are discarded."
	}
	return db.store.RaiseSystemAlert(ctx, rand.Text(), "", message)
}

func withStateAdvice(err error) error {
	switch {
	case errors.Is(err, engine.ErrNewerFormat):
		return fmt.Errorf("%w; a newer pgcep wrote this checkpoint, so run that release", err)
	case errors.Is(err, engine.ErrCorrupt):
		return fmt.Errorf("%w; to go on without the open windows and patterns, run pgcep reset --discard-state", err)
	}
	return err
}

// explainStop leaves a system alert about an error that has ended the pipeline for good.
func (in *instance) explainStop(ctx context.Context, err error) error {
	if err == nil {
		in.log.Info("pgcep has stopped")
		return nil
	}
	err = withStateAdvice(err)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWordsTimeout)
	defer cancel()
	// A supervisor may restart pgcep many times before anybody looks. While the checkpoint stands still, that is one alert.
	var place any
	if state, err := in.store.State(ctx, mainPipeline); err == nil {
		place = state.Cursor
	}
	if alertErr := in.store.RaiseSystemAlert(ctx, digest("stopped", place, err), "", "pgcep has stopped: "+err.Error()); alertErr != nil {
		in.log.Warn("could not raise a system alert", "error", alertErr)
	}
	return err
}
