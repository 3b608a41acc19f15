// Package demo holds the shop and the rules that pgcep demo runs.
package demo

import "embed"

// Files are built into the binary, so that the demo needs no checkout.
//
//go:embed pgcep.yaml rules.epl shop.sql
var Files embed.FS
