package cdc

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pgcep/pgcep/cdc/catalog"
	"github.com/pgcep/pgcep/cdc/setup"
	"github.com/pgcep/pgcep/engine/event"
	"github.com/pgcep/pgcep/engine/plan"
)

// Survey is the database as it is, beside what some rules need of it.
type Survey struct {
	State *setup.State
	// Want leaves out the tables that are gone or can no longer be read.
	Want setup.Want

	needs plan.Needs
	// tables has an entry for each of needs.Tables, which is nil if that is gone.
	tables []*catalog.Table
}

// Survey changes nothing, and works before the pgcep schema exists.
func (s *Source) Survey(ctx context.Context, needs plan.Needs) (*Survey, error) {
	state, err := setup.Inspect(ctx, s.pool, s.config.Slot)
	if err != nil {
		return nil, err
	}
	planned := make([]*plan.Table, len(needs.Tables))
	for i, need := range needs.Tables {
		planned[i] = need.Table
	}
	v := &Survey{State: state, Want: setup.Want{DDLEvents: needs.Types&event.DDLTypes != 0}, needs: needs}
	if v.tables, err = catalog.Find(ctx, s.pool, planned); err != nil {
		return nil, err
	}
	for i, t := range v.tables {
		if t != nil && t.Unreadable == "" {
			v.Want.Tables = append(v.Want.Tables, setup.Table{Table: t, Changes: needs.Tables[i].Changes, Lookup: needs.Tables[i].Lookup})
		}
	}
	return v, nil
}

// Preflight returns, as an ErrSetup, all that would keep these rules from
// running, each with its mend. It changes nothing.
func (s *Source) Preflight(ctx context.Context, needs plan.Needs) error {
	v, err := s.Survey(ctx, needs)
	if err != nil {
		return err
	}
	problems, err := s.Problems(ctx, v)
	return errors.Join(joinProblems(problems), err)
}

// Problems is Preflight as a list.
func (s *Source) Problems(ctx context.Context, v *Survey) ([]setup.Problem, error) {
	problems := v.State.Problems(v.Want)
	if len(s.config.Graphs) > 0 {
		tables, err := s.Catalog(ctx, nil)
		if err != nil {
			return problems, err
		}
		problems = append(problems, graphProblems(s.config.Graphs, tables)...)
	}
	server := &v.State.Server
	if server.UsedSenders >= server.MaxSenders {
		return problems, nil
	}
	// Managed services each grant replication their own way, so the only sure test is to try.
	conn, err := s.dialReplication(ctx, nil)
	switch {
	case err == nil:
		hangUp(conn)
	case sqlState(err) == codeInsufficientPrivilege:
		problems = append(problems, setup.Problem{
			What:   fmt.Sprintf("role %s may not open a replication connection", server.Role),
			Advice: "have a DBA run", SQL: server.ReplicationGrant(server.Role),
		})
	case isRefusal(err):
		problems = append(problems, setup.Problem{What: err.Error(), Advice: "connect to Postgres directly, not through a pooler, and check pg_hba.conf"})
	default:
		return problems, err
	}
	return problems, nil
}

// Publish adds what the needs lack, and removes nothing. It returns once every
// transaction that wrote to a table before it was published has ended: from
// then on, the log holds whole transactions.
func (s *Source) Publish(ctx context.Context, needs plan.Needs) error {
	fresh, err := s.publish(ctx, needs)
	if err != nil {
		return err
	}
	open, err := s.writersOf(ctx, fresh)
	if err == nil {
		err = s.await(ctx, open, "because they wrote to a table before it was published")
	}
	if err != nil {
		return err
	}
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	v, err := s.Survey(ctx, needs)
	if err != nil {
		return err
	}
	return s.revise(ctx, func(b *baseline) ([]Finding, error) { b.admit(v); return nil, nil })
}

// publish returns the tables that the baseline does not vouch for yet, which
// includes those of an earlier call that died while waiting.
func (s *Source) publish(ctx context.Context, needs plan.Needs) (fresh []uint32, err error) {
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	v, err := s.Survey(ctx, needs)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(joinProblems(v.State.NameProblems()), missingPublication(v.State)); err != nil {
		return nil, err
	}
	steps := slices.Concat(v.State.Rescues(), v.State.Triggers(v.Want), v.State.Additions(v.Want))
	if err := s.apply(ctx, steps); err != nil {
		return nil, err
	}
	if v.Want.DDLEvents {
		if _, err := s.pool.Exec(ctx, watchRelationsSQL); err != nil {
			return nil, fmt.Errorf("list the tables for DDL events: %w", err)
		}
	}
	b, _, err := s.loadBaseline(ctx)
	for i, t := range v.tables {
		seen := b.Tables[needs.Tables[i].Table.Collection()]
		if t != nil && (seen.OID != t.OID || seen.Inserts == 0 || needs.Tables[i].Changes && seen.Changes == 0) {
			fresh = append(fresh, t.OID)
		}
	}
	return fresh, err
}

const watchRelationsSQL = `
INSERT INTO pgcep.known_relations SELECT * FROM (SELECT * FROM pgcep.current_relations() UNION ALL SELECT 0, '', '', NULL) present
WHERE NOT EXISTS (SELECT FROM pgcep.known_relations WHERE relation = 0) ON CONFLICT DO NOTHING`

// Unpublish removes what the needs do not cover.
func (s *Source) Unpublish(ctx context.Context, keep plan.Needs) error {
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	v, err := s.Survey(ctx, keep)
	if err != nil {
		return err
	}
	err = s.revise(ctx, func(b *baseline) ([]Finding, error) {
		before := maps.Clone(b.Tables)
		clear(b.Tables)
		for _, need := range keep.Tables {
			if seen, ok := before[need.Table.Collection()]; ok {
				if !need.Changes {
					seen.Changes = 0
				}
				b.Tables[need.Table.Collection()] = seen
			}
		}
		return nil, nil
	})
	if err == nil && !v.Want.DDLEvents {
		_, err = s.pool.Exec(ctx, `DELETE FROM pgcep.known_relations`)
	}
	if err != nil {
		return err
	}
	return s.apply(ctx, v.State.Removals(v.Want))
}

// Teardown removes the slot, the publications, the event triggers and the pgcep
// schema. It returns ErrBusy, and changes nothing, while an instance is running.
func (s *Source) Teardown(ctx context.Context) error {
	if err := s.DropSlot(ctx); err != nil {
		return err
	}
	state, err := setup.Inspect(ctx, s.pool, s.config.Slot)
	if err != nil {
		return err
	}
	var errs []error
	for _, step := range state.Teardown() {
		errs = append(errs, s.apply(ctx, []setup.Step{step}))
	}
	return errors.Join(errs...)
}

// apply takes no step unless it may take them all.
func (s *Source) apply(ctx context.Context, steps []setup.Step) error {
	var denied []setup.Problem
	for _, step := range steps {
		if step.Denied != "" {
			denied = append(denied, step.Problem())
		}
	}
	if len(denied) > 0 {
		return joinProblems(denied)
	}
	for _, step := range steps {
		taken, err := step.Apply(ctx, s.pool)
		if err != nil {
			return err
		}
		if taken {
			s.log.Info("changed the database", "to", step.Does)
		}
	}
	return nil
}
