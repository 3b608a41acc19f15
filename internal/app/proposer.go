package app

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/pgcep/pgcep/cdc"
	"github.com/pgcep/pgcep/engine"
	"github.com/pgcep/pgcep/internal/pipeline"
	"github.com/pgcep/pgcep/internal/store"
)

// idleFactor keeps the look for changed tables under a hundredth of the time, however many there are.
const idleFactor = 100

// proposer is the only writer of rulesets. It writes one at the start of its
// term, which overrules any that an earlier leader left in the log, and another
// whenever rules, limits or tables change.
type proposer struct {
	*term
	// content is the digest of the last ruleset written, without its serial.
	content string
	serial  string
	needs   engine.Needs
	// trimmed is set once nothing but needs is published.
	trimmed bool
}

func (p *proposer) run() {
	for {
		began := time.Now()
		err := errors.Join(p.propose(), p.trim())
		if errors.Is(err, store.ErrReplaced) || errors.Is(err, cdc.ErrGap) {
			p.fail(err)
		}
		if p.ctx.Err() != nil {
			return
		}
		if p.progress.setTrouble(err) && errors.Is(err, cdc.ErrSetup) {
			p.complain(p.store.RaiseSystemAlert(p.ctx, rand.Text(), "", "The rules cannot be put into force: "+err.Error()))
		}
		select {
		case <-p.ctx.Done():
			return
		case <-p.rulesChanged:
		case <-time.After(min(max(recheckInterval, idleFactor*time.Since(began)), time.Minute)):
		}
	}
}

func (p *proposer) propose() error {
	if p.catalogSuspect.Swap(false) {
		p.content = ""
	}
	cfg := p.config.Load()
	ctx, cancel := context.WithTimeout(p.ctx, queryTimeout)
	defer cancel()
	sources, revision, err := p.wanted(ctx, cfg)
	if err != nil {
		return err
	}
	d, err := p.draft(ctx, cfg, sources, p.tablesInForce())
	if err != nil {
		return err
	}
	d.ruleset.Revision = revision
	if content := digest(string(pipeline.Encode(&d.ruleset))); content != p.content {
		if err := p.write(d); err != nil {
			return err
		}
		p.content = content
	}
	p.progress.proposed(cfg, p.serial)
	return nil
}

func (p *proposer) write(d *draft) error {
	p.trimmed = false
	if err := p.store.PrepareOutputs(p.ctx, p.config.Load().Postgres.ResultsSchema, d.outputs); err != nil {
		return err
	}
	if err := p.cdc.Publish(p.ctx, d.program.Needs()); err != nil {
		return err
	}
	// Should the write fail, it may still have committed: then no checkpoint must be taken for the last word.
	p.content, p.serial, p.needs = "", rand.Text(), d.program.Needs()
	d.ruleset.Serial = p.serial
	return p.session.Propose(p.ctx, &d.ruleset)
}

// trim unpublishes the tables that no rule reads, once a checkpoint has passed the last rule that did.
func (p *proposer) trim() error {
	if durable := p.durable.Load(); p.trimmed || durable == nil || *durable != p.serial {
		return nil
	}
	p.publishing.Lock()
	defer p.publishing.Unlock()
	ctx, cancel := context.WithTimeout(p.ctx, queryTimeout)
	defer cancel()
	err := p.cdc.Unpublish(ctx, p.needs)
	p.trimmed = err == nil
	return err
}

func digest(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendln(nil, parts...))
	return fmt.Sprintf("%x", sum[:16])
}
