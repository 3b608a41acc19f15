package app

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pgcep/pgcep/config"
	"github.com/pgcep/pgcep/engine"
	"github.com/pgcep/pgcep/engine/dbschema"
	"github.com/pgcep/pgcep/internal/pipeline"
)

func TestReadinessFollowsTheRulesAndTheHeartbeats(t *testing.T) {
	program, err := engine.Compile(nil, engine.CompileOptions{})
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		p, cfg := newProgress(slog.New(slog.DiscardHandler)), config.Default()
		evaluate := func(serial string) {
			p.evaluated(&pipeline.Report{Ruleset: &pipeline.Ruleset{Serial: serial}, Program: program, Clock: time.Now().UnixMicro()})
		}
		for _, step := range []struct {
			happen func()
			reason string
		}{
			{p.standBy, "another instance leads"},
			{func() { evaluate("stored"); p.lead(cfg) }, "publishing"},
			{func() { p.proposed(cfg, "ours") }, "catching up"},
			{func() { evaluate("an earlier leader's") }, "catching up"},
			{func() { evaluate("ours") }, ""},
			{func() { time.Sleep(time.Minute) }, "no heartbeat has come back for 1m0s"},
			{func() { p.heard(time.Now().Add(-time.Hour).UnixMicro()) }, "clock is 59m0s behind"},
			{func() { p.heard(time.Now().UnixMicro()) }, ""},
			{func() { p.want(config.Default()) }, "publishing"},
		} {
			step.happen()
			if s := p.status(); s.Ready != (step.reason == "") || !strings.Contains(s.Reason, step.reason) {
				t.Fatalf("ready is %t because %q; want the reason %q", s.Ready, s.Reason, step.reason)
			}
		}
	})
}

func TestRunningRulesFollowARenamedTable(t *testing.T) {
	orders := dbschema.Table{Schema: "public", Name: "orders", OID: 1}
	renamed := dbschema.Table{Schema: "public", Name: "orders_v2", OID: 1}
	for _, c := range []struct {
		rule string
		now  []dbschema.Table
		want string
	}{
		{"FROM Orders", []dbschema.Table{renamed}, "orders"},
		{"FROM orders", []dbschema.Table{{Schema: "archive", Name: "orders", OID: 1}}, "orders"},
		{"FROM archive.orders", []dbschema.Table{{Schema: "archive", Name: "orders", OID: 1}}, "archive.orders"},
		{"FROM orders_v2", []dbschema.Table{renamed}, "orders_v2"},
		{"FROM events", []dbschema.Table{renamed}, "orders_v2"},
		{"FROM orders", []dbschema.Table{renamed, {Schema: "public", Name: "orders", OID: 2}}, "orders_v2"},
	} {
		catalog := &engine.Catalog{Tables: c.now}
		keepOldNames(catalog, []dbschema.Table{orders}, namesIn([]engine.Source{{Text: c.rule}}))
		if got := catalog.Tables[0].Collection(); got != c.want {
			t.Errorf("under %q the table is called %s, want %s", c.rule, got, c.want)
		}
	}
}
