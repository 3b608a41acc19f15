package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pgcep/pgcep/internal/app"
)

func newCheckCommand(o *options) *cobra.Command {
	var offline bool
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Validate the configuration and the rules, and change nothing",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			checked, err := check(cmd, o, offline)
			if err != nil {
				return err
			}
			for _, warning := range checked.Warnings {
				cmd.PrintErrln("warning:", warning)
			}
			rules, scope := fmt.Sprintf("%d rules", len(checked.Rules)), ""
			if len(checked.Rules) == 1 {
				rules = "1 rule"
			}
			if offline {
				scope = "; tables and columns were not checked"
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s is valid, with %s%s\n", o.configFile, rules, scope)
			return err
		},
	}
	cmd.Flags().BoolVar(&offline, "offline", false, "do not connect to the database")
	return cmd
}

func check(cmd *cobra.Command, o *options, offline bool) (*app.Checked, error) {
	load := o.load
	if offline {
		load = o.loadOffline
	}
	cfg, err := load()
	if err != nil {
		return nil, err
	}
	if offline {
		return app.CheckOffline(cfg)
	}
	return app.Check(cmd.Context(), cfg, o.log)
}
