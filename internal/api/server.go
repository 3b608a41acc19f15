package api

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgcep/pgcep/internal/metrics"
)

// Options is what a server is made of.
type Options struct {
	Backend Backend
	// Pool should not be the pipeline's own, so that no request can hold up a commit.
	Pool    *pgxpool.Pool
	Metrics *metrics.Metrics
	Feed    *Feed
	Log     *slog.Logger

	Version       string
	Slot          string
	ResultsSchema string
	// Token is the bearer token, or empty for none.
	Token string
	// AllowedHosts are the names, besides loopback's, that a server with no token answers to.
	AllowedHosts []string
	// RulesMayUse widens what a rule added over HTTP may do: urls, email, topics, schemas.
	RulesMayUse []string
}

// Serve answers requests on the listener until ctx ends.
func Serve(ctx context.Context, listener net.Listener, o Options) error {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", o.Metrics.Handler())
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if p := o.Backend.Status(); !p.Ready {
			http.Error(w, fmt.Sprintf("not ready (%s): %s", p.Role, p.Reason), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ready")
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve HTTP: %w", err)
	}
	return nil
}
