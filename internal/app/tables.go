package app

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pgcep/pgcep/engine"
	"github.com/pgcep/pgcep/engine/dbschema"
	"github.com/pgcep/pgcep/internal/store"
)

var word = regexp.MustCompile(`[\pL\pN_]+`)

// names holds the words of some text, in lower case.
type names map[string]bool

func namesIn(sources []engine.Source) names {
	n := names{}
	for _, s := range sources {
		n.add(s.Text)
	}
	return n
}

func (n names) add(text string) {
	for _, w := range word.FindAllString(strings.ToLower(text), -1) {
		n[w] = true
	}
}

// mayMean reports whether the text could name the table, however it is quoted.
func (n names) mayMean(table *dbschema.Table) bool {
	return !slices.ContainsFunc(word.FindAllString(strings.ToLower(table.Name), -1), func(w string) bool { return !n[w] })
}

// relevantTables keeps a ruleset small: the rules compile to the same program without the other tables.
// One that cannot be read, such as a result table, matters only to the wording of a problem.
func relevantTables(catalog *engine.Catalog, program *engine.Program, used names) (kept engine.Catalog) {
	needed := map[uint32]bool{}
	for _, need := range program.Needs().Tables {
		needed[need.Table.OID] = true
	}
	for _, table := range catalog.Tables {
		if needed[table.OID] || used.mayMean(&table) && (table.Unreadable == "" || len(program.Problems()) > 0) {
			kept.Tables = append(kept.Tables, table)
		}
	}
	return kept
}

func mayReadOutputs(needs engine.Needs, outputs []store.Output) bool {
	targets := names{}
	for _, output := range outputs {
		targets.add(output.Target)
	}
	return slices.ContainsFunc(needs.Tables, func(need dbschema.TableNeed) bool { return targets.mayMean(need.Table) })
}

// keepOldNames gives a renamed table the name that the rules still use, unless another table has taken it.
func keepOldNames(catalog *engine.Catalog, inForce []dbschema.Table, used names) {
	byOID, taken := map[uint32]*dbschema.Table{}, map[string]bool{}
	for i := range catalog.Tables {
		byOID[catalog.Tables[i].OID], taken[catalog.Tables[i].Collection()] = &catalog.Tables[i], true
	}
	for _, was := range inForce {
		now := byOID[was.OID]
		if now == nil || taken[was.Collection()] || !used.mayMean(&was) {
			continue
		}
		if usesNewName := used.mayMean(now) && (now.Name != was.Name || used[strings.ToLower(now.Schema)]); !usesNewName {
			now.Schema, now.Name = was.Schema, was.Name
		}
	}
}

func (in *instance) tablesInForce() []dbschema.Table {
	if report := in.progress.inForce(); report != nil {
		return report.Ruleset.Catalog.Tables
	}
	return nil
}
