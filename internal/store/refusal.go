package store

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// refusal is an error that a savepoint contained, so the transaction goes on.
type refusal struct {
	reason string
	// code is the SQLSTATE.
	code string
}

func (r *refusal) Error() string { return r.reason }

// isAboutRow reports whether other rows might pass: bad data, a constraint, a trigger's exception or a size limit.
func (r *refusal) isAboutRow() bool {
	return slices.Contains([]string{"21", "22", "23", "27", "44", "54", "P0"}, r.code[:2])
}

// isBusy reports a lock, a deadlock or a timeout.
func (r *refusal) isBusy() bool { return r.code == "55P03" || r.code == "40P01" || r.code == "57014" }

// contain takes the error of work that began with "SAVEPOINT results", and turns
// one that the server survived into a *refusal.
func contain(ctx context.Context, tx pgx.Tx, err error) error {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || ctx.Err() != nil || tx.Conn().IsClosed() {
		return err
	}
	if _, rollbackErr := tx.Exec(ctx, `ROLLBACK TO results; RELEASE results`); rollbackErr != nil {
		return errors.Join(err, rollbackErr)
	}
	return &refusal{reason: failure.Message + " (SQLSTATE " + failure.Code + ")", code: failure.Code}
}

// maxSifts bounds what bad rows add to a commit. It also keeps the commit below
// 64 subtransactions, past which every session's snapshots get slower.
const maxSifts = 32

// sift writes what it can of items, in order, by halving each part that is
// refused. It hands the others to reject, and returns only other errors.
func sift[T any](items []T, write func([]T) error, reject func([]T, *refusal)) error {
	var last *refusal
	for parts, tries := [][]T{items}, 0; len(parts) > 0; tries++ {
		part := parts[len(parts)-1]
		parts = parts[:len(parts)-1]
		if last != nil && (tries >= maxSifts || !last.isAboutRow()) {
			reject(part, last)
			continue
		}
		err := write(part)
		if err == nil {
			continue
		} else if !errors.As(err, &last) {
			return err
		}
		if half := len(part) / 2; half > 0 {
			parts = append(parts, part[half:], part[:half])
		} else {
			reject(part, last)
		}
	}
	return nil
}
