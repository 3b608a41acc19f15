package engine

import (
	"cmp"
	"slices"

	"github.com/pgcep/pgcep/engine/internal/plan"
)

// Status says whether a rule runs.
type Status string

// The statuses.
const (
	Active Status = "active"
	// Waiting rules wait for a table's rows.
	Waiting  Status = "waiting"
	Stopped  Status = "stopped"
	Disabled Status = "disabled"
)

// Stats is how the rules are doing.
type Stats struct {
	Rules []RuleStats
	// Bytes is about how much memory all state takes.
	Bytes int64
}

// RuleStats is how one rule is doing. Counts begin with the Engine: no checkpoint holds them.
type RuleStats struct {
	Name   string
	Status Status
	// Reason is why the rule has stopped.
	Reason string

	// Seen counts the events of the rule's sources, and Passed those that got through its filters and joins.
	Seen, Passed                         uint64
	Matches, WindowsClosed, Aggregations uint64
	// Fired counts results but for resolutions.
	Fired, Suppressed uint64
	Errors            uint64
	LastError         string
	// Late and Future count events dropped for their time, and Refused what a cap kept out.
	Late, Future, Refused uint64

	Groups, Candidates, WindowEvents, Bytes int64
}

// Stats returns the state of every rule, in the order of Program.Rules.
func (e *Engine) Stats() (s Stats) {
	s.Rules = slices.Grow(s.Rules, len(e.program.plan.Rules))
	for _, r := range e.program.plan.Rules {
		s.Rules = append(s.Rules, e.statsOf(r))
	}
	for _, shard := range e.shards {
		s.Bytes += shard.Bytes()
	}
	return s
}

func (e *Engine) statsOf(r *plan.Rule) RuleStats {
	s := e.carried[r.Name]
	s.Name, s.Status = r.Name, Active
	if r.Source.Disabled {
		s.Status = Disabled
	} else if r.Problem != nil {
		s.Status, s.Reason = Stopped, r.Problem.Error()
	}
	for i, shard := range e.shards {
		part, ok := shard.Status(r.Name)
		if !ok {
			continue
		}
		if i == 0 { // every worker sees every event
			s.Seen += part.Seen
		}
		if part.Stopped != "" {
			s.Status, s.Reason = Stopped, part.Stopped
		} else if part.Waiting {
			s.Status = Waiting
		}
		s.Passed, s.Matches, s.Fired, s.Suppressed = s.Passed+part.Passed, s.Matches+part.Matches, s.Fired+part.Fired, s.Suppressed+part.Suppressed
		s.WindowsClosed, s.Aggregations = s.WindowsClosed+part.WindowsClosed, s.Aggregations+part.Aggregations
		s.Errors, s.LastError = s.Errors+part.Errors, cmp.Or(part.LastError, s.LastError)
		s.Late, s.Future, s.Refused = s.Late+part.Late, s.Future+part.Future, s.Refused+part.Refused
		s.Groups, s.Candidates = s.Groups+part.Groups, s.Candidates+part.Candidates
		s.WindowEvents, s.Bytes = s.WindowEvents+part.WindowEvents, s.Bytes+part.Bytes
	}
	return s
}

// carryCounts keeps the counts of shards that are about to be replaced.
func (e *Engine) carryCounts() {
	carried := map[string]RuleStats{}
	for _, s := range e.Stats().Rules {
		s.Reason, s.Groups, s.Candidates, s.WindowEvents, s.Bytes = "", 0, 0, 0, 0
		carried[s.Name] = s
	}
	e.carried = carried
}
