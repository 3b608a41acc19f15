package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pgcep/pgcep/internal/app"
)

func newTeardownCommand(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "teardown",
		Short: "Remove pgcep from the database, except the result tables",
		Long: `Drops the replication slot, the publications, the event triggers and the schema pgcep,
which holds alerts, deliveries, open windows, rules added over HTTP and pgcep.emit().
Result tables stay. Stop every instance first.`,
		Args: cobra.NoArgs,
	}
	yes := yesFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := o.load()
		if err != nil {
			return err
		}
		question := fmt.Sprintf("Drop the slot %s, its publications, and the schema pgcep with all alerts and open windows?", cfg.Postgres.Slot)
		if err := confirm(cmd, *yes, question); err != nil {
			return err
		}
		if err := app.Teardown(cmd.Context(), cfg, o.log); err != nil {
			return err
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), "Nothing of pgcep's is left in the database but its result tables.")
		return err
	}
	return cmd
}
