// Package outbox sends what rules have queued: it claims, paces, retries and dead-letters, for each destination on its own.
package outbox
