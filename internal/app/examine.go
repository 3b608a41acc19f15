package app

import (
	"context"
	"errors"
	"log/slog"

	"github.com/pgcep/pgcep/cdc"
	"github.com/pgcep/pgcep/config"
	"github.com/pgcep/pgcep/engine"
	"github.com/pgcep/pgcep/internal/store"
)

// Examination is what Run would find at start-up. Unlike Check, it goes on past a mistake.
type Examination struct {
	Source *cdc.Source
	Store  *store.Store
	// Survey covers the rules that compile.
	Survey       *cdc.Survey
	Rules        []engine.RuleInfo
	ResultTables []store.TableName
	Warnings     []string
	Slot         store.SlotRecord

	// RulesErr holds the mistakes in rules, OutputsErr those in their result tables,
	// and SlotErr says why the slot is not ours to use.
	RulesErr, OutputsErr, SlotErr error
}

// Examine changes nothing. The caller closes the Store.
func Examine(ctx context.Context, cfg *config.Config, log *slog.Logger) (*Examination, error) {
	db, err := openDatabase(ctx, cfg, log)
	if err != nil {
		return nil, err
	}
	e := &Examination{Source: db.cdc, Store: db.store}
	needs, err := db.examineRules(ctx, cfg, e)
	if err == nil {
		e.Survey, err = db.cdc.Survey(ctx, needs)
	}
	if err != nil {
		db.store.Close()
		return nil, err
	}
	e.Slot, e.SlotErr = db.checkSlot(ctx, cfg.Postgres.Slot)
	return e, nil
}

func (db *database) examineRules(ctx context.Context, cfg *config.Config, e *Examination) (needs engine.Needs, err error) {
	sources, _, err := db.wanted(ctx, cfg)
	if err != nil {
		return needs, err
	}
	d, err := db.draft(ctx, cfg, sources, nil)
	if errors.As(err, new(*engine.Diagnostic)) {
		e.RulesErr = err
		return needs, nil
	} else if err != nil {
		return needs, err
	}
	e.Rules, e.RulesErr = d.program.Rules(), checkActions(cfg, d.program)
	for _, rule := range e.Rules {
		if rule.Problem != nil {
			e.RulesErr = errors.Join(e.RulesErr, rule.Problem)
		}
	}
	e.Warnings, e.OutputsErr = db.store.CheckOutputs(ctx, cfg.Postgres.ResultsSchema, d.outputs)
	e.Warnings = append(warningsOf(d.program), e.Warnings...)
	e.ResultTables, err = db.store.ResultTables(ctx, cfg.Postgres.ResultsSchema, d.outputs)
	return d.program.Needs(), err
}
