package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/pgcep/pgcep/engine/event"
)

// Output is one action of a rule. Those other than db_write and db_upsert are passed over.
type Output struct {
	Rule   string
	Type   event.ActionType
	Target string
	// Place is file:line:column, for messages.
	Place string
	// Schema is nil if only the data tells.
	Schema   *event.Schema
	Windowed bool
	// Listed is set if the rule names the columns, in SELECT or a template.
	Listed bool
}

func (o Output) isTable() bool {
	return o.Type == event.ActionDBWrite || o.Type == event.ActionDBUpsert
}

func (o Output) say(text string) string {
	return strings.TrimPrefix(fmt.Sprintf("%s: rule %s: %s", o.Place, o.Rule, text), ": ")
}

// CheckOutputs says why rules could not write their tables, and how to mend that.
// It changes nothing, and works before the pgcep schema exists.
func (s *Store) CheckOutputs(ctx context.Context, resultsSchema string, outputs []Output) (warnings []string, err error) {
	var problems []error
	for _, o := range outputs {
		if !o.isTable() {
			continue
		}
		warning, err := s.checkOutput(ctx, resultsSchema, o)
		if refused, ok := errors.AsType[*refusal](err); ok {
			problems = append(problems, &OutputError{o.say(refused.reason)})
		} else if err != nil {
			return nil, err
		} else if warning != "" {
			warnings = append(warnings, o.say(warning))
		}
	}
	return warnings, errors.Join(problems...)
}

// OutputError is a mistake in a rule or a table, as opposed to a failure of the database.
type OutputError struct{ message string }

func (e *OutputError) Error() string { return e.message }

func refuse(format string, args ...any) error {
	return &refusal{reason: fmt.Sprintf(format, args...), code: "42000"}
}

func (s *Store) checkOutput(ctx context.Context, resultsSchema string, o Output) (warning string, err error) {
	t, err := describe(ctx, s.pool, o.Target, resultsSchema)
	switch {
	case err != nil:
		return "", err
	case t.name.Schema == "pgcep" || t.name.Schema == "information_schema" || strings.HasPrefix(t.name.Schema, "pg_"):
		return "", refuse("the schema %s is not for results; write to another", t.name.Schema)
	case t.exists && !t.takesSQL:
		return "", refuse("%s is not a table; write to another name", t.name)
	}
	if err := s.checkPrivileges(ctx, t, o); err != nil || !t.exists || o.Schema == nil {
		return "", err
	}
	if o.Type == event.ActionDBUpsert && len(o.Schema.Key) == 0 {
		if err := s.checkSingleRow(ctx, t); err != nil {
			return "", err
		}
	}
	return checkColumns(t, o)
}

func (s *Store) checkPrivileges(ctx context.Context, t *table, o Output) error {
	var role string
	var mayUse, mayCreate *bool
	err := s.pool.QueryRow(ctx, `
		SELECT quote_ident(current_user), has_schema_privilege(n.oid, 'USAGE'), has_schema_privilege(n.oid, 'CREATE')
		FROM (SELECT) one LEFT JOIN pg_namespace n ON n.nspname = $1`, t.name.Schema).Scan(&role, &mayUse, &mayCreate)
	switch schema := quoteName(t.name.Schema); {
	case err != nil:
		return err
	case mayUse == nil:
		return refuse("the schema of %s does not exist; run CREATE SCHEMA %s AUTHORIZATION %s;", t.name, schema, role)
	case !t.exists && (!*mayUse || !*mayCreate):
		return refuse("no privilege to create %s; create it yourself, or run GRANT USAGE, CREATE ON SCHEMA %s TO %s;", t.name, schema, role)
	case !*mayUse:
		return refuse("no privilege to reach %s; run GRANT USAGE ON SCHEMA %s TO %s;", t.name, schema, role)
	case !t.exists:
		return nil
	}

	needed := []string{"INSERT"}
	if o.Type == event.ActionDBUpsert {
		needed = []string{"SELECT", "INSERT", "UPDATE"}
	}
	var lacking *string
	err = s.pool.QueryRow(ctx, `SELECT string_agg(p, ', ') FROM unnest($2::text[]) p WHERE NOT has_any_column_privilege($1, p)`,
		t.name.quoted(), needed).Scan(&lacking)
	if err == nil && lacking != nil {
		return refuse("no privilege to write %s; run GRANT %s ON %s TO %s;", t.name, *lacking, t.name.quoted(), role)
	}
	return err
}

// checkSingleRow keeps an upsert with no key from overwriting a whole table. It does not wait for a locked one.
func (s *Store) checkSingleRow(ctx context.Context, t *table) error {
	var rows int
	err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SET LOCAL lock_timeout = '1s'; SAVEPOINT results`); err != nil {
			return err
		}
		return contain(ctx, tx, tx.QueryRow(ctx, `SELECT count(*) FROM (SELECT FROM `+t.name.quoted()+` LIMIT 2) few`).Scan(&rows))
	})
	if refused, ok := errors.AsType[*refusal](err); ok && refused.isBusy() {
		return nil
	} else if err == nil && rows > 1 {
		return refuse("with no GROUP BY, db_upsert keeps a single row, but %s holds several; add GROUP BY or use another table", t.name)
	}
	return err
}

func checkColumns(t *table, o Output) (warning string, err error) {
	l := t.layout(o.Schema)
	for i := range t.columns {
		c := &t.columns[i]
		if c.Required && !slices.ContainsFunc(l.fields, func(f field) bool { return f.column == c }) {
			return "", refuse("%s needs a value for its column %s, and the result has none; select one AS %[2]s, or give the column a default",
				t.name, quoteName(c.Name))
		}
	}
	dropped, hasKey := l.dropped()
	if t.ours || len(dropped) == 0 {
		return "", nil
	}
	lack := fmt.Sprintf("%s has no column for %s", t.name, strings.Join(dropped, ", "))
	if !o.Listed && len(dropped) < len(o.Schema.Columns) && (!hasKey || o.Type != event.ActionDBUpsert) {
		return lack + ", which will be left out", nil
	}
	var additions []string
	for _, f := range l.missing(false) {
		if f.source >= 0 {
			additions = append(additions, "ADD "+newColumn{f.name, f.declaredType()}.definition())
		}
	}
	return "", refuse("%s; rename or drop that in the rule, or run ALTER TABLE %s %s;", lack, t.name.quoted(), strings.Join(additions, ", "))
}

// PrepareOutputs records which tables rules write to, and creates those whose
// column types are known. The others, and any that resist, wait for their first row.
func (s *Store) PrepareOutputs(ctx context.Context, resultsSchema string, outputs []Output) error {
	err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `DELETE FROM pgcep.result_tables r WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = r.created)`)
		for _, o := range outputs {
			if err == nil && o.isTable() {
				err = prepareOutput(ctx, tx, resultsSchema, o)
			}
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("prepare result tables: %w", err)
	}
	return nil
}

func prepareOutput(ctx context.Context, tx pgx.Tx, resultsSchema string, o Output) error {
	t, err := describe(ctx, tx, o.Target, resultsSchema)
	if err != nil {
		return err
	}
	if o.Schema != nil && (!t.exists || t.ours) {
		var change tableChange
		if change.need(t.layout(o.Schema), o.Type, o.Windowed, nil); len(change.columns) > 0 && change.isFullyTyped() {
			if err := change.apply(ctx, tx, t); err != nil && !errors.As(err, new(*refusal)) {
				return err
			}
		}
	}
	_, err = tx.Exec(ctx, `INSERT INTO pgcep.result_tables VALUES ($1, $2) ON CONFLICT DO NOTHING`, t.name.Schema, t.name.Name)
	return err
}

// ResultTables returns the tables that must not be published: those of the
// outputs, and all that pgcep has created. It works before the pgcep schema exists.
func (s *Store) ResultTables(ctx context.Context, resultsSchema string, outputs []Output) ([]TableName, error) {
	created, err := createdTables(ctx, s.pool)
	if err != nil {
		return nil, err
	}
	names := slices.Collect(maps.Values(created))
	for _, o := range outputs {
		if !o.isTable() {
			continue
		}
		if t, err := describe(ctx, s.pool, o.Target, resultsSchema); err == nil {
			names = append(names, t.name)
		} else if !errors.As(err, new(*refusal)) { // CheckOutputs reports a malformed name
			return nil, err
		}
	}
	slices.SortFunc(names, func(a, b TableName) int { return strings.Compare(a.quoted(), b.quoted()) })
	return slices.Compact(names), nil
}
