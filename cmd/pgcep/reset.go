package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pgcep/pgcep/internal/app"
)

func newResetCommand(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reset",
		Short: "Accept a gap in the log, and go on from now",
		Long: `Replaces the replication slot, after it was lost or the database was restored.
Changes that pgcep has not read are skipped. Pending absence timers are discarded,
since what would have cancelled them may be among those changes, and lookups are
loaded again. Open windows, alerts and deliveries are kept. Stop pgcep first.`,
		Args: cobra.NoArgs,
	}
	yes := yesFlag(cmd)
	discardState := cmd.Flags().Bool("discard-state", false, "also discard every open window and pattern, as a corrupt checkpoint requires")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := o.load()
		if err != nil {
			return err
		}
		lost := "pending absence timers"
		if *discardState {
			lost = "all open windows and patterns"
		}
		if err := confirm(cmd, *yes, "Skip every change that pgcep has not read, and discard "+lost+"?"); err != nil {
			return err
		}
		if err := app.Reset(cmd.Context(), cfg, o.log, *discardState); err != nil {
			return err
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), "The slot is new. pgcep run will go on from here; rules with a lookup, once it has loaded their tables.")
		return err
	}
	return cmd
}
