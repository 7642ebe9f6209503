package command

import "github.com/spf13/cobra"

func unmanagedFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("unmanaged", false, "also list the resources and policies that are live and claimed by nobody")
}
