package app

import (
	"context"
	"fmt"
	"time"

	"github.com/pgcep/pgcep/engine/event"
)

const rejoinInterval = time.Second

// attend puts this instance's comings and goings, and its migration, into the log.
// It begins once there are rules to see them.
func (in *instance) attend(ctx context.Context) {
	select {
	case <-ctx.Done():
		return
	case <-in.progress.settled:
	}
	migration := in.migrationEvents()
	for ok := true; ok; ok = pause(ctx, rejoinInterval) {
		var err error
		if migration != nil {
			// The key keeps a retry, or a second instance that found the same version, from repeating them.
			_, _, err = in.store.Push(ctx, migration, digest(in.store.Installation(), migration))
		}
		if err == nil {
			migration = nil
			err = in.store.Attend(ctx, in.id, in.rulesChanged.wake)
		}
		in.log.Debug("membership ended", "error", err)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWordsTimeout)
	defer cancel()
	if err := in.store.Leave(ctx, in.id); err != nil {
		in.log.Debug("the next leader will log that this instance left", "error", err)
	}
}

func (in *instance) migrationEvents() (lines []byte) {
	if in.foundVersion == in.version {
		return nil
	}
	for _, t := range []event.Type{event.MigrationStart, event.MigrationComplete} {
		lines = fmt.Appendf(lines, `{"type":%q,"fields":{"from_version":%d,"to_version":%d}}`+"\n", t, in.foundVersion, in.version)
	}
	return lines
}
