package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/fatih/color"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// longRun is how long a run takes before it shows a progress bar.
const longRun = 500 * time.Millisecond

// colourStderr is standard error for text that may be coloured. A Windows console
// is switched to escape codes through standard output, which may be redirected.
var colourStderr = color.Error

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func coloured(file *os.File) bool {
	return isTerminal(file) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// progress draws a bar on standard error, if that is a terminal and the run is long.
type progress struct {
	mu          sync.Mutex
	stage       string
	done, total int

	stop, stopped chan struct{}
}

func newProgress() *progress {
	p := &progress{stage: "connecting", stop: make(chan struct{}), stopped: make(chan struct{})}
	go func() {
		defer close(p.stopped)
		if isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb" {
			p.draw()
		}
	}()
	return p
}

func (p *progress) update(stage string, done, total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stage, p.done, p.total = stage, done, total
}

func (p *progress) draw() {
	var bar *progressbar.ProgressBar
	var drawn string
	for wait := longRun; ; wait = 100 * time.Millisecond {
		select {
		case <-p.stop:
			if bar != nil {
				_ = bar.Clear()
			}
			return
		case <-time.After(wait):
		}
		p.mu.Lock()
		stage, done, total := p.stage, p.done, p.total
		p.mu.Unlock()
		if current := fmt.Sprint(stage, total); current != drawn {
			if bar != nil {
				_ = bar.Clear()
			}
			bar, drawn = newBar(stage, total), current
		}
		_ = bar.Set(done)
	}
}

// newBar is a spinner when there is nothing to count.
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

func (p *progress) clear() {
	close(p.stop)
	<-p.stopped
}

// confirm asks on the terminal. Anything but a yes is a no.
func confirm(ctx context.Context, question string) bool {
	fmt.Fprint(os.Stderr, question+" [y/N] ")
	answered := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answered <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answered:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		return false
	}
}
