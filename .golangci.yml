version: "2"

run:
  build-tags: [chaos]

formatters:
  enable: [gofumpt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable: [depguard, errorlint, forbidigo, gocritic, misspell, revive, unconvert]
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^engine/
      - linters: [forbidigo, depguard]
        path: _test\.go$
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|After|AfterFunc|Tick|NewTicker|NewTimer|Sleep|Local)$
          msg: the engine takes its time from the log
        - pattern: ^(rand|os)\.
          msg: the engine is a pure function of the log
    # Which of the project's packages each may import. "$" ends an exact path.
    depguard:
      rules:
        cmd:
          list-mode: lax
          files: ["${base-path}/cmd/**"]
          deny: &project [{pkg: github.com/pgcep/pgcep, desc: see the layout in docs/architecture.md}]
          allow:
            - github.com/pgcep/pgcep/config$
            - github.com/pgcep/pgcep/engine$
            - github.com/pgcep/pgcep/engine/event$
            - github.com/pgcep/pgcep/internal/
        config:
          list-mode: lax
          files: ["${base-path}/config/*.go"]
          deny: *project
          allow:
            - github.com/pgcep/pgcep/engine/event$
            - github.com/pgcep/pgcep/internal/textfile$
        migrations:
          list-mode: lax
          files: ["${base-path}/migrations/*.go"]
          deny: *project
          allow:
            - github.com/pgcep/pgcep/engine/event$
        cdc:
          list-mode: lax
          files: ["${base-path}/cdc/*.go"]
          deny: *project
          allow:
            - github.com/pgcep/pgcep/cdc/
            - github.com/pgcep/pgcep/engine$
            - github.com/pgcep/pgcep/engine/event$
            - github.com/pgcep/pgcep/engine/plan$
        cdc-pgoutput:
          list-mode: lax
          files: ["${base-path}/cdc/pgoutput/**"]
          deny: *project
          allow:
            - github.com/pgcep/pgcep/engine/event$
        cdc-catalog:
          list-mode: lax
          files: ["${base-path}/cdc/catalog/**"]
          deny: *project
          allow:
            - github.com/pgcep/pgcep/engine$
            - github.com/pgcep/pgcep/engine/event$
            - github.com/pgcep/pgcep/engine/plan$
        cdc-setup:
          list-mode: lax
          files: ["${base-path}/cdc/setup/**"]
          deny: *project
          allow:
            - github.com/pgcep/pgcep/cdc/catalog$
            - github.com/pgcep/pgcep/engine$
            - github.com/pgcep/pgcep/engine/event$
            - github.com/pgcep/pgcep/engine/plan$
        engine:
          list-mode: lax
          files: ["${base-path}/engine/*.go"]
          deny: *project
          allow:
            - github.com/pgcep/pgcep/engine/internal/
            - github.com/pgcep/pgcep/engine/event$
            - github.com/pgcep/pgcep/engine/op$
            - github.com/pgcep/pgcep/engine/plan$
            - github.com/pgcep/pgcep/engine/ruledef$
            - github.com/pgcep/pgcep/engine/runtime$
            - github.com/pgcep/pgcep/engine/syntax$
        engine-leaves:
          list-mode: lax
          files: ["${base-path}/engine/event/**", "${base-path}/engine/syntax/**"]
          deny: *project
          allow:
            - github.com/pgcep/pgcep/engine/internal/
            - github.com/pgcep/pgcep/engine/event$
        engine-front:
          list-mode: lax
          files: ["${base-path}/engine/ruledef/**", "${base-path}/engine/plan/**"]
          deny: *project
          allow:
            - github.com/pgcep/pgcep/internal/yamldoc$
            - github.com/pgcep/pgcep/engine/internal/
            - github.com/pgcep/pgcep/engine/event$
            - github.com/pgcep/pgcep/engine/syntax$
            - github.com/pgcep/pgcep/internal/yamldoc$
        engine-compiled:
          list-mode: lax
          files: ["${base-path}/engine/expr/**", "${base-path}/engine/agg/**", "${base-path}/engine/template/**", "${base-path}/engine/op/**"]
          deny: *project
          allow:
            - github.com/pgcep/pgcep/engine/internal/
            - github.com/pgcep/pgcep/engine/agg$
            - github.com/pgcep/pgcep/engine/event$
            - github.com/pgcep/pgcep/engine/expr$
            - github.com/pgcep/pgcep/engine/plan$
        engine-operators:
          list-mode: lax
          files: ["${base-path}/engine/window/**", "${base-path}/engine/pattern/**", "${base-path}/engine/join/**"]
          deny: *project
          allow:
            - github.com/pgcep/pgcep/engine/internal/
            - github.com/pgcep/pgcep/engine/agg$
            - github.com/pgcep/pgcep/engine/event$
            - github.com/pgcep/pgcep/engine/expr$
            - github.com/pgcep/pgcep/engine/op$
            - github.com/pgcep/pgcep/engine/plan$
            - github.com/pgcep/pgcep/engine/syntax$
        engine-runtime:
          list-mode: lax
          files: ["${base-path}/engine/runtime/**"]
          deny: *project
          allow:
            - github.com/pgcep/pgcep/engine/internal/
            - github.com/pgcep/pgcep/engine/agg$
            - github.com/pgcep/pgcep/engine/event$
            - github.com/pgcep/pgcep/engine/expr$
            - github.com/pgcep/pgcep/engine/join$
            - github.com/pgcep/pgcep/engine/op$
            - github.com/pgcep/pgcep/engine/pattern$
            - github.com/pgcep/pgcep/engine/plan$
            - github.com/pgcep/pgcep/engine/template$
            - github.com/pgcep/pgcep/engine/window$
        sinks:
          list-mode: lax
          files: ["${base-path}/sinks/**"]
          deny: *project
          allow:
            - github.com/pgcep/pgcep/config$
            - github.com/pgcep/pgcep/engine/event$
            - github.com/pgcep/pgcep/sinks$
            - github.com/pgcep/pgcep/sinks/internal/
        outbox:
          list-mode: lax
          files: ["${base-path}/internal/outbox/*.go"]
          deny: *project
          allow:
            - github.com/pgcep/pgcep/config$
            - github.com/pgcep/pgcep/engine/event$
            - github.com/pgcep/pgcep/internal/sealed$
            - github.com/pgcep/pgcep/sinks$
        store:
          list-mode: lax
          files: ["${base-path}/internal/store/**"]
          deny: *project
          allow:
            - github.com/pgcep/pgcep/engine$
            - github.com/pgcep/pgcep/engine/event$
            - github.com/pgcep/pgcep/engine/plan$
            - github.com/pgcep/pgcep/internal/outbox$
            - github.com/pgcep/pgcep/internal/pipeline$
            - github.com/pgcep/pgcep/internal/status$
            - github.com/pgcep/pgcep/migrations$
            - github.com/pgcep/pgcep/sinks$
        internal:
          list-mode: lax
          files: ["${base-path}/internal/**"]
          deny: [{pkg: github.com/pgcep/pgcep/engine/, desc: use the engine through its facade}]
          allow:
            - github.com/pgcep/pgcep/engine/event$
            - github.com/pgcep/pgcep/engine/plan$
            - github.com/pgcep/pgcep/engine/ruledef$
            - github.com/pgcep/pgcep/engine/syntax$
