package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// rulesChannel is notified when the rules added over HTTP change.
const rulesChannel = "pgcep_rules"

// ErrRulesChanged means that another request changed the rules first.
var ErrRulesChanged = errors.New("the rules changed meanwhile")

// Rule is a rule that was added over HTTP.
type Rule struct {
	ID         string
	Text       []byte
	Structured bool
}

// Rules returns the rules added over HTTP, by id, and how often they have changed.
func (s *Store) Rules(ctx context.Context) (rules []Rule, revision int64, err error) {
	err = pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}, func(tx pgx.Tx) error {
		if err := tx.QueryRow(ctx, `SELECT rules_revision FROM pgcep.installation`).Scan(&revision); err != nil {
			return err
		}
		rows, _ := tx.Query(ctx, `SELECT id, source, structured FROM pgcep.rules ORDER BY id COLLATE "C"`)
		rules, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Rule])
		return err
	})
	if err != nil {
		return nil, 0, fmt.Errorf("read pgcep.rules: %w", err)
	}
	return rules, revision, nil
}

// ChangeRule stores a rule or, if it has no text, deletes it. That makes
// revision+1, provided that the rules are still at revision.
func (s *Store) ChangeRule(ctx context.Context, revision int64, rule Rule) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		tag, err := tx.Exec(ctx, `UPDATE pgcep.installation SET rules_revision = rules_revision + 1 WHERE rules_revision = $1`, revision)
		if err != nil {
			return err
		}
		if tag.RowsAffected() == 0 {
			return ErrRulesChanged
		}
		var batch pgx.Batch
		batch.Queue(`DELETE FROM pgcep.rules WHERE id = $1`, rule.ID)
		if rule.Text != nil {
			batch.Queue(`INSERT INTO pgcep.rules (id, source, structured) VALUES ($1, $2, $3)`, rule.ID, rule.Text, rule.Structured)
		}
		batch.Queue(`NOTIFY ` + rulesChannel)
		return tx.SendBatch(ctx, &batch).Close()
	})
}
