// Package cli defines the commands of pulsync. A command parses its flags, calls package reconcile, and prints the result with package
// report. The serve and watch commands also wire the handlers to a host.
package cli

//go:generate go test . -run TestTheListOfCommandsIsFresh -update

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/base/heap"
	"github.com/pulsync/pulsync/pkg/internal/base/logging"
	"github.com/pulsync/pulsync/pkg/internal/base/version"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/handler/remotes"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
)

// Exit codes.
const (
	exitDone    = 0
	exitFailed  = 1
	exitUsage   = 2
	exitChanges = 3
)

// exit is an error that sets the exit code. If err is nil, the command has already printed its failure.
type exit struct {
	code int
	err  error
}

func (e exit) Error() string { return fmt.Sprint(e.err) }

// usage marks an error as a mistake in the command line or the configuration.
func usage(err error) error { return exit{exitUsage, err} }

// Main runs the command line and returns the exit code.
func Main() int {
	heap.LimitGrowth()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal stops a run cleanly, and restores the default handler. A second one kills the process, which is safe too.
	context.AfterFunc(ctx, stop)

	cmd, err := newRoot().ExecuteContextC(ctx)
	if err == nil {
		return exitDone
	}
	exitErr, fromCommand := errors.AsType[exit](err)
	if !fromCommand {
		exitErr = exit{exitUsage, fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())}
	}
	if exitErr.err != nil {
		prefix := "pulsync: "
		for text := range strings.SplitSeq(exitErr.err.Error(), "\n") {
			fmt.Fprintln(os.Stderr, prefix+diag.Printable(strings.ReplaceAll(text, "\t", "  ")))
			prefix = ""
		}
	}
	return exitErr.code
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "pulsync",
		Short: "Run Apache Pulsar from Git",
		Long: "pulsync reads what a Pulsar cluster has, writes only what differs from your manifests,\n" +
			"and publishes each outcome as a CloudEvent.\n\n" +
			"It finds the cluster through PULSYNC_ADMIN_URL and PULSYNC_TOKEN, the file in PULSYNC_CONFIG,\n" +
			"or Pulsar's client.conf in PULSYNC_CLIENT_CONF_FILE.\n" +
			"Exit codes: 0 done, 1 something failed or was blocked, 2 usage, 3 --exit-code found changes.",
		Version:       version.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetVersionTemplate("pulsync {{.Version}}\n")
	addGroup := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	addGroup("Getting started", newInit(), newExport(), newDoctor())
	addGroup("Changing a cluster", newValidate(), newRender(), newPlan(), newApply())
	addGroup("Running a host", newServe(), newWatch(), newNotify())
	addGroup("Seeing what happens", newStatus(), newEvents(), newExplain(), newSnapshot())
	addGroup("Stopping and repairing", newSuspend(), newResume(), newState(), newRemoveFinalizers())
	root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) { fmt.Println("pulsync", version.Version) },
	})
	// By default, cobra answers an unknown shell with its help and exit code 0. A RunE makes it reject the argument.
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	return root
}

// newApp loads and checks the configuration.
func newApp(log *slog.Logger) (*reconcile.App, error) {
	settings, err := config.Load()
	if err != nil {
		return nil, err
	}
	a := reconcile.New(settings, log)
	a.FetchGit = new(remotes.Opener).FetchHead
	return a, a.CheckGuardrails()
}

// withApp returns a cobra RunE that loads the configuration and then calls body. An error from body gives exitFailed, unless it is an exit
// or no connection is configured.
func withApp(logLevel slog.Level, body func(ctx context.Context, a *reconcile.App, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		log, err := logging.New(os.Stderr, logLevel)
		if err != nil {
			return usage(err)
		}
		a, err := newApp(log)
		if err != nil {
			return usage(err)
		}
		defer a.Close()
		err = body(cmd.Context(), a, args)
		if _, hasCode := errors.AsType[exit](err); err == nil || hasCode {
			return err
		}
		if errors.Is(err, reconcile.ErrNoConnection) {
			return usage(err)
		}
		return exit{exitFailed, err}
	}
}
