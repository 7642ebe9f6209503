package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/pulsync/pulsync/pkg/internal/pulsar/broker"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/maintain"
	"github.com/pulsync/pulsync/pkg/internal/report"
)

func newStateRecover() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recover",
		Short: "Let writes go on after the ledger was lost, and restore ownership",
		Long: "Let writes go on after the ledger was lost, and give each source back what the outcome events say that it created and set.\n" +
			"The next sweep undoes what was changed by hand, so first read each source's plan, and suspend again what must stay.",
		Args: cobra.NoArgs,
	}
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask first")
	checkUsage := func([]string) error { return checkCanConfirm(*yes) }
	runOnCluster(cmd, checkUsage, func(ctx context.Context, a *reconcile.App, client *broker.Client, _ []string) error {
		if !*yes {
			planned, err := maintain.PlanRecovery(ctx, client)
			if err != nil {
				return err
			}
			fmt.Fprint(os.Stderr, report.Recovery(planned))
			if err := confirm(ctx, "Let every source write again, and undo what was changed by hand and is not suspended?"); err != nil {
				return err
			}
		}
		recovery, err := maintain.Recover(ctx, client, currentUser(), a.Config.LockWait)
		if err != nil {
			return err
		}
		if *yes {
			fmt.Print(report.Recovery(recovery))
		}
		_, err = fmt.Printf("Recovered, with the ownership of %s. To own again what was adopted, or created before the oldest event, run `pulsync apply --adopt` for each source.\n",
			report.Plural(len(recovery.Owned), "resource"))
		return err
	})
	return cmd
}
