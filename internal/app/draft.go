package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pgcep/pgcep/config"
	"github.com/pgcep/pgcep/engine"
	"github.com/pgcep/pgcep/engine/dbschema"
	"github.com/pgcep/pgcep/engine/event"
	"github.com/pgcep/pgcep/internal/pipeline"
	"github.com/pgcep/pgcep/internal/store"
)

// apiPrefix starts the name of a source that came over HTTP.
const apiPrefix = "api:"

// draft is a set of rules, compiled against the tables as they are now.
type draft struct {
	ruleset  pipeline.Ruleset
	program  *engine.Program
	outputs  []store.Output
	warnings []string
	// accepted names the rules that were let in earlier. Trouble with their result tables is only a
	// warning, since the outbox keeps the rows, and a refusal could stand in the way of the mend.
	accepted map[string]bool
}

func (d *draft) accept(which func(engine.RuleInfo) bool) {
	d.accepted = map[string]bool{}
	for _, rule := range d.program.Rules() {
		d.accepted[rule.Name] = which(rule)
	}
}

// fileSources returns the configuration's rules, with their secrets sealed.
func (db *database) fileSources(cfg *config.Config) []engine.Source {
	var sources []engine.Source
	for _, s := range cfg.Sources {
		sources = append(sources, db.seal(s.Name, s.Text, s.YAML))
	}
	return sources
}

func (db *database) apiSources(rules []store.Rule) []engine.Source {
	var sources []engine.Source
	for _, r := range rules {
		sources = append(sources, db.seal(apiPrefix+r.ID, string(r.Text), r.Structured))
	}
	return sources
}

func (db *database) seal(name, text string, structured bool) engine.Source {
	source := engine.Source{Name: name, Text: db.vault.Seal(name, text, structured), Format: engine.EPL}
	if structured {
		source.Format = engine.YAML
	}
	return source
}

// wanted returns the rules that should be in force: those of the files, then those added over HTTP.
func (db *database) wanted(ctx context.Context, cfg *config.Config) (sources []engine.Source, revision int64, err error) {
	var added []store.Rule
	if db.hasSchema {
		if added, revision, err = db.store.Rules(ctx); err != nil {
			return nil, 0, err
		}
	}
	if !cfg.CEP.Enabled {
		return nil, revision, nil
	}
	return append(db.fileSources(cfg), db.apiSources(added)...), revision, nil
}

// draft compiles sources. A rule that does not fit its tables is no error here, but has a
// Problem. inForce are the tables of the running rules, which follow them through a rename.
func (db *database) draft(ctx context.Context, cfg *config.Config, sources []engine.Source, inForce []dbschema.Table) (*draft, error) {
	d := &draft{ruleset: pipeline.Ruleset{Sources: sources, Limits: engine.Limits(cfg.Limits)}}
	names := namesIn(sources)
	// Rules may not read what rules write, and only compiling tells what that is.
	for {
		catalog, err := db.catalog(ctx, cfg, d.outputs)
		if err != nil {
			return nil, err
		}
		keepOldNames(catalog, inForce, names)
		d.program, err = engine.Compile(sources, engine.CompileOptions{Catalog: catalog, Destinations: cfg.DestinationTypes(), Partial: true})
		if err != nil {
			return nil, err
		}
		d.ruleset.Catalog = relevantTables(catalog, d.program, names)
		settled := d.outputs != nil
		d.outputs = outputsOf(d.program)
		if settled || !mayReadOutputs(d.program.Needs(), d.outputs) {
			return d, nil
		}
	}
}

func outputsOf(program *engine.Program) (outputs []store.Output) {
	for _, rule := range program.Rules() {
		for _, o := range rule.Outputs {
			if rule.Enabled && (o.Type == event.ActionDBWrite || o.Type == event.ActionDBUpsert) {
				line, column := o.Span.Position()
				outputs = append(outputs, store.Output{
					Rule: rule.Name, Type: o.Type, Target: o.Target, Place: fmt.Sprintf("%s:%d:%d", rule.File, line, column),
					Schema: o.Schema, Windowed: o.Windowed, Listed: o.Listed,
				})
			}
		}
	}
	return outputs
}

// vet returns all that keeps the draft from running, apart from the problems that
// are excused, and fills in its warnings. It changes nothing in the database.
func (db *database) vet(ctx context.Context, cfg *config.Config, d *draft, excused func(*engine.Diagnostic) bool) error {
	var problems []error
	for _, problem := range d.program.Problems() {
		if diagnostic, ok := errors.AsType[*engine.Diagnostic](problem); ok && excused(diagnostic) {
			d.warnings = append(d.warnings, "a rule is stopped: "+oneLine(diagnostic))
		} else {
			problems = append(problems, problem)
		}
	}
	if len(problems) > 0 {
		return errors.Join(problems...)
	}
	d.warnings = append(d.warnings, warningsOf(d.program)...)
	return errors.Join(checkActions(cfg, d.program), checkTopics(cfg, d.ruleset.Sources, d.program), db.checkMoves(ctx, d),
		db.checkOutputs(ctx, cfg, d), db.cdc.Preflight(ctx, d.program.Needs()))
}

func (db *database) checkOutputs(ctx context.Context, cfg *config.Config, d *draft) error {
	var problems []error
	for _, output := range d.outputs {
		warnings, err := db.store.CheckOutputs(ctx, cfg.Postgres.ResultsSchema, []store.Output{output})
		switch isMistake := errors.As(err, new(*store.OutputError)); {
		case isMistake && d.accepted[output.Rule]:
			warnings = append(warnings, err.Error())
		case isMistake:
			problems = append(problems, err)
		case err != nil:
			return err
		}
		d.warnings = append(d.warnings, warnings...)
	}
	return errors.Join(problems...)
}

func addedOverHTTP(sourceName string) bool { return strings.HasPrefix(sourceName, apiPrefix) }

// alreadyThere excuses the problems that a program had before a change.
func alreadyThere(before *engine.Program) func(*engine.Diagnostic) bool {
	return func(now *engine.Diagnostic) bool {
		return slices.ContainsFunc(before.Problems(), func(problem error) bool {
			was, ok := errors.AsType[*engine.Diagnostic](problem)
			return ok && was.Message == now.Message && was.Span.File.Name == now.Span.File.Name && was.Span.Text() == now.Span.Text()
		})
	}
}
