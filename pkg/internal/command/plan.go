package command

import (
	"context"
	"errors"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/pulsync/pulsync/pkg/internal/app"
	"github.com/pulsync/pulsync/pkg/internal/report"
)

// planFlags are those that plan and apply share.
type planFlags struct {
	sourceFlags
	output   *choice
	exitCode bool
	adopt    bool
}

func (f *planFlags) register(cmd *cobra.Command) {
	f.sourceFlags.register(cmd)
	f.output = outputFlag(cmd, "text", "json", "markdown")
	cmd.Flags().BoolVar(&f.exitCode, "exit-code", false, "exit with 3 if there are changes")
	cmd.Flags().BoolVar(&f.adopt, "adopt", false, "claim resources that exist already, so that removing their manifests may delete them")
}

func (f *planFlags) job(a *app.App, paths []string) (app.Job, error) {
	job, err := f.sourceFlags.job(a, paths)
	job.Request.Adopt = f.adopt
	return job, err
}

// run does a job behind a progress bar.
func run(ctx context.Context, do func(context.Context, app.Job) *app.Outcome, job app.Job) *app.Outcome {
	bar := newProgress()
	defer bar.clear()
	job.Request.Progress = bar.update
	return do(ctx, job)
}

// conclude prints an outcome, and returns how the command ends.
func (f *planFlags) conclude(outcome *app.Outcome, applied bool) error {
	if errors.Is(outcome.Err, app.ErrNoConnection) {
		return outcome.Err
	}
	described := report.Of(outcome, applied)
	var err error
	switch {
	case f.output.value == "json":
		err = described.JSON(os.Stdout)
	case f.output.value == "markdown":
		err = described.Markdown(os.Stdout)
	case outcome.Err == nil || len(described.Resources)+len(described.Problems) > 0:
		err = described.Text(os.Stdout, coloured(os.Stdout))
	}
	switch {
	case err != nil || outcome.Failed():
		return exit{exitFailed, errors.Join(err, outcome.Err)}
	case f.exitCode && described.Counts.Changes() > 0:
		return exit{code: exitChanges}
	}
	return nil
}

func newPlan() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan PATH...",
		Short: "Show what an apply would change",
		Long: "Show what an apply would change. Nothing is written.\n" +
			"A folder is the whole source. Naming files leaves alone what they do not mention.\n" +
			"Without --source, the files are a source with no claims, so nothing is removed.",
		Example: "  pulsync plan ./pulsar --source platform",
	}
	var flags planFlags
	flags.register(cmd)
	cmd.RunE = withApp(slog.LevelWarn, func(ctx context.Context, a *app.App, paths []string) error {
		job, err := flags.job(a, paths)
		if err != nil {
			return err
		}
		return flags.conclude(run(ctx, a.Plan, job), false)
	})
	return cmd
}
