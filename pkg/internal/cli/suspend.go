package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/user"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/base/units"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
	"github.com/pulsync/pulsync/pkg/internal/report"
)

// person is who runs the command, by their own machine's word.
func person() string {
	name := "unknown"
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	host, _ := os.Hostname()
	return name + "@" + host
}

// suspensionFlags say what is suspended or resumed.
type suspensionFlags struct {
	state.Suspension
	connection *connectionFlag
}

func (f *suspensionFlags) register(cmd *cobra.Command) {
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.Flags().StringVar(&f.Source, "source", "", "the source's `name`; with a RESOURCE the default is every source")
	f.connection = newConnectionFlag(cmd)
}

func (f *suspensionFlags) complete(args []string) error {
	f.Resource, f.By = strings.Join(args, ""), person()
	if f.Source == "" && f.Resource == "" {
		return usage(errors.New("name a RESOURCE, or a whole source with --source NAME"))
	}
	return nil
}

func newSuspend() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "suspend (--source NAME | RESOURCE) --reason TEXT",
		Short: "Stop writing to a source's resources, or to one and all that it holds",
		Long: "Stop writing to a source's resources, or to one and all that it holds, without Git. Drift is still reported.\n" +
			"It waits for a run that is under way. A person can still write, with `pulsync apply --despite-suspension`.\n" + resourceHelp,
		Example: `  pulsync suspend acme/orders --reason "quota raised by hand during the incident" --for 4h`,
	}
	var flags suspensionFlags
	flags.register(cmd)
	cmd.Flags().StringVar(&flags.Reason, "reason", "", "why, for whoever finds it suspended")
	length := cmd.Flags().String("for", "", "end it by itself after this `duration`, such as 4h or 2d")
	cmd.RunE = withApp(slog.LevelWarn, func(ctx context.Context, a *reconcile.App, args []string) error {
		if err := flags.complete(args); err != nil {
			return err
		}
		if strings.TrimSpace(flags.Reason) == "" {
			return usage(errors.New("add --reason TEXT, for whoever finds it suspended"))
		}
		if *length != "" {
			duration, fault := units.ParseDuration(*length)
			if fault != nil || duration <= 0 {
				return usage(fmt.Errorf("--for: %q is not a length of time; write it like 90m, 4h or 2d", *length))
			}
			flags.Until = time.Now().Add(duration).UTC()
		}
		e, err := flags.connection.engine(a)
		if err != nil {
			return err
		}
		_, isConfigured := a.Config.Source(flags.Source)
		stored, err := e.Suspend(ctx, flags.Suspension, isConfigured, a.Config.LockWait)
		if err == nil {
			fmt.Println(diag.Printable(fmt.Sprintf("On connection %s, %s is %s", e.Name(), report.Suspended(stored), stored)))
		}
		return err
	})
	return cmd
}

func newResume() *cobra.Command {
	cmd := &cobra.Command{Use: "resume (--source NAME | RESOURCE)", Short: "End a suspension", Long: "End a suspension.\n" + resourceHelp}
	var flags suspensionFlags
	flags.register(cmd)
	cmd.RunE = withApp(slog.LevelWarn, func(ctx context.Context, a *reconcile.App, args []string) error {
		if err := flags.complete(args); err != nil {
			return err
		}
		e, err := flags.connection.engine(a)
		if err != nil {
			return err
		}
		ended, err := e.Resume(ctx, flags.Source, flags.Resource, a.Config.LockWait)
		if err != nil {
			return err
		}
		next := "The next sweep or apply writes what differs, and undoes changes made by hand."
		if len(ended.Remaining) > 0 {
			next = "The next sweep or apply writes only what these do not cover:"
		}
		fmt.Println(diag.Printable("Resumed " + report.Suspended(ended.Suspension) + ". " + next))
		for _, remaining := range ended.Remaining {
			fmt.Println("  " + diag.Printable(remaining))
		}
		return nil
	})
	return cmd
}
