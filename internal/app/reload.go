package app

import (
	"context"
	"os"
	"reflect"
	"time"

	"github.com/pgcep/pgcep/config"
	"github.com/pgcep/pgcep/engine"
)

const (
	// pollInterval is how often the files are looked at. A change counts once it
	// has lasted that long, so that a file is not read half written.
	pollInterval = 400 * time.Millisecond
	// refusedRetry is how often refused files are tried again: the database may have been down, or a table may come.
	refusedRetry = 10 * time.Second
)

// watchConfig reloads on request, and when the configuration or a rule file has changed.
func (in *instance) watchConfig(ctx context.Context, requests <-chan os.Signal) {
	// With no stamp yet, the files are read once more: they may have changed during start-up.
	var stamp, seen string
	var retry <-chan time.Time
	// files is the last configuration that could be read, even if its rules were refused: it says where to look.
	files := in.config.Load()
	for {
		isRetry := false
		select {
		case <-ctx.Done():
			return
		case <-requests:
			if t := in.term.Load(); t != nil {
				t.tablesChanged() // which gives stopped rules another try
			}
		case <-retry:
			if isRetry = true; files.Stamp() != stamp {
				continue
			}
		case <-time.After(pollInterval):
			before := seen
			if seen = files.Stamp(); seen == stamp || seen != before {
				continue
			}
		}
		stamp, retry = files.Stamp(), nil
		loaded, err := config.Load(files.File)
		if err == nil {
			files = loaded
			err = in.reload(ctx, loaded)
		}
		if in.metrics.Reloaded(err == nil); err == nil {
			continue
		}
		if retry = time.After(refusedRetry); !isRetry && ctx.Err() == nil {
			in.log.Error("the changed configuration is refused, and the last one stays in force", "error", err)
		}
	}
}

// reload takes over the rules, limits and destinations of a configuration, or nothing.
func (in *instance) reload(ctx context.Context, loaded *config.Config) error {
	current := in.config.Load()
	next := *current
	next.RuleFiles, next.Sources, next.Limits = loaded.RuleFiles, loaded.Sources, loaded.Limits
	next.Destinations, next.SMTP, next.Warnings = loaded.Destinations, loaded.SMTP, loaded.Warnings
	if !reflect.DeepEqual(&next, loaded) {
		in.log.Warn("only rules, limits, destinations and smtp are reloaded; the other changes wait for a restart")
	}
	if reflect.DeepEqual(&next, current) {
		return nil
	}
	before, _, err := in.wanted(ctx, current)
	if err != nil {
		return err
	}
	after, _, err := in.wanted(ctx, &next)
	if err != nil {
		return err
	}
	d, err := in.vetChange(ctx, current, &next, before, after)
	if err != nil {
		return err
	}
	if err := in.destinations.Reload(&next); err != nil {
		return err
	}
	for _, warning := range d.warnings {
		in.log.Warn(warning)
	}
	in.progress.want(&next)
	in.config.Store(&next)
	in.rulesChanged.wake()
	in.log.Info("reloaded the configuration", "file", next.File)
	return nil
}

// vetChange refuses a change that would leave some rule newly unable to run.
func (in *instance) vetChange(ctx context.Context, current, next *config.Config, before, after []engine.Source) (*draft, error) {
	d, err := in.draft(ctx, next, after, in.tablesInForce())
	if err != nil {
		return nil, err
	}
	excused := func(*engine.Diagnostic) bool { return false }
	if was, err := in.draft(ctx, current, before, in.tablesInForce()); err == nil {
		excused = alreadyThere(was.program)
		texts := map[string]string{}
		for _, rule := range was.program.Rules() {
			texts[rule.Name] = rule.Text
		}
		d.accept(func(rule engine.RuleInfo) bool { return texts[rule.Name] == rule.Text })
	}
	return d, in.vet(ctx, next, d, excused)
}
