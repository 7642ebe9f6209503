package command

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// longRun is how long a run takes before it shows a progress bar.
const longRun = 500 * time.Millisecond

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func coloured(file *os.File) bool {
	return isTerminal(file) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// progress draws a bar on standard error, if that is a terminal and the run is long.
type progress struct {
	mu      sync.Mutex
	started time.Time
	stage   string
	bar     *progressbar.ProgressBar
}

func newProgress() *progress {
	if !isTerminal(os.Stderr) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return &progress{started: time.Now()}
}

func (p *progress) update(stage string, done, total int) {
	if p == nil || time.Since(p.started) < longRun {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar == nil || p.stage != stage || p.bar.GetMax() != total {
		p.clear()
		theme := progressbar.ThemeASCII
		if coloured(os.Stderr) {
			theme.Saucer, theme.SaucerHead = "[green]=[reset]", "[green]>[reset]"
		}
		p.stage, p.bar = stage, progressbar.NewOptions(total,
			progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(stage), progressbar.OptionSetTheme(theme),
			progressbar.OptionEnableColorCodes(coloured(os.Stderr)), progressbar.OptionShowCount(),
			progressbar.OptionSetPredictTime(false), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	}
	_ = p.bar.Set(done)
}

func (p *progress) clear() {
	if p != nil && p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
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
