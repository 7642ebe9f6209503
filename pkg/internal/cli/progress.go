package cli

import (
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
)

// progressDelay is how long a run must take before a progress bar appears.
const progressDelay = 500 * time.Millisecond

type progress struct {
	stage       string
	done, total int
}

// showProgress draws a progress bar on standard error, if that is a terminal, until erase is called.
func showProgress() (update func(stage string, done, total int), erase func()) {
	var latest atomic.Pointer[progress]
	latest.Store(&progress{stage: "connecting"})
	stop := make(chan struct{})
	var drawing sync.WaitGroup
	if isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb" {
		drawing.Go(func() { drawProgress(latest.Load, stop) })
	}
	return func(stage string, done, total int) { latest.Store(&progress{stage, done, total}) }, func() {
		close(stop)
		drawing.Wait()
	}
}

func drawProgress(latest func() *progress, stop <-chan struct{}) {
	select {
	case <-stop:
		return
	case <-time.After(progressDelay):
	}
	shown := latest()
	bar := newBar(shown.stage, shown.total)
	for {
		_ = bar.Set(shown.done)
		select {
		case <-stop:
			_ = bar.Clear()
			return
		case <-time.After(100 * time.Millisecond):
		}
		next := latest()
		if next.stage != shown.stage || next.total != shown.total {
			_ = bar.Clear()
			bar = newBar(next.stage, next.total)
		}
		shown = next
	}
}

// newBar returns a progress bar, or a spinner if there is nothing to count.
func newBar(stage string, total int) *progressbar.ProgressBar {
	theme := progressbar.ThemeASCII
	if coloured(os.Stderr) {
		theme.Saucer, theme.SaucerHead = "[green]=[reset]", "[green]>[reset]"
	}
	options := []progressbar.Option{
		progressbar.OptionSetWriter(colourStderr), progressbar.OptionSetDescription(stage), progressbar.OptionSetTheme(theme),
		progressbar.OptionEnableColorCodes(coloured(os.Stderr)), progressbar.OptionSetPredictTime(false),
		progressbar.OptionClearOnFinish(), progressbar.OptionSetSpinnerChangeInterval(0),
	}
	if total == 0 {
		return progressbar.NewOptions(-1, options...)
	}
	return progressbar.NewOptions(total, append(options, progressbar.OptionShowCount())...)
}
