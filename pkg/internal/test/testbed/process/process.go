// Package process runs real pulsync programs for tests and the demo, and follows what they print.
package process

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

// Process is a running program, with its standard output and error merged.
type Process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	// exitErr is the result of cmd.Wait, once exited is closed.
	exitErr error

	mu    sync.Mutex
	lines []string
	// grown is closed and replaced when a line arrives.
	grown chan struct{}
}

// Start runs a program. It inherits the caller's environment without the PULSYNC_ variables, and gets env as well.
func Start(env []string, program string, args ...string) (*Process, error) {
	cmd := exec.Command(program, args...)
	inherited := slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "PULSYNC_") })
	cmd.Env = append(inherited, env...)
	cmd.SysProcAttr = dieWithParent()
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, exited: make(chan struct{}), grown: make(chan struct{})}
	go func() {
		p.collect(output)
		p.exitErr = cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

func (p *Process) collect(output io.Reader) {
	reader := bufio.NewReader(output)
	for {
		line, err := reader.ReadString('\n')
		if line != "" {
			p.mu.Lock()
			p.lines = append(p.lines, strings.TrimSuffix(line, "\n"))
			close(p.grown)
			p.grown = make(chan struct{})
			p.mu.Unlock()
		}
		if err != nil {
			return
		}
	}
}

func (p *Process) snapshot() (lines []string, grown <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clip(p.lines), p.grown
}

// Lines returns all that the program has printed so far.
func (p *Process) Lines() []string {
	lines, _ := p.snapshot()
	return lines
}

// Output is Lines as one text.
func (p *Process) Output() string { return strings.Join(p.Lines(), "\n") }

// Await returns the output up to and including the first line that matches, and waits if there is none yet.
// matches sees each line once, in order.
func (p *Process) Await(ctx context.Context, matches func(line string) bool) ([]string, error) {
	for next, ended := 0, false; ; {
		lines, grown := p.snapshot()
		for ; next < len(lines); next++ {
			if matches(lines[next]) {
				return slices.Clip(lines[:next+1]), nil
			}
		}
		if ended {
			return nil, fmt.Errorf("%s ended (%s) after printing:\n%s", p.name(), p.cmd.ProcessState, p.Output())
		}
		select {
		case <-grown:
		case <-p.exited:
			ended = true
		case <-ctx.Done():
			return nil, fmt.Errorf("%w while waiting for %s, which printed:\n%s", ctx.Err(), p.name(), p.Output())
		}
	}
}

// Wait returns the exit code of a program that ends by itself.
func (p *Process) Wait(ctx context.Context) (int, error) {
	select {
	case <-p.exited:
		return p.cmd.ProcessState.ExitCode(), nil
	case <-ctx.Done():
		return 0, fmt.Errorf("%w while waiting for %s to end, which printed:\n%s", ctx.Err(), p.name(), p.Output())
	}
}

// Stop sends SIGTERM, and kills the program if that does not end it. It returns
// nil only for exit code 0, and may be called again.
func (p *Process) Stop() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // fails only if it has ended
	kill := time.AfterFunc(must.HangTimeout, func() { _ = p.cmd.Process.Kill() })
	defer kill.Stop()
	<-p.exited
	if p.exitErr != nil {
		return fmt.Errorf("stop %s: %w", p.name(), p.exitErr)
	}
	return nil
}

// Kill ends the program at once, as a crash would.
func (p *Process) Kill() error { return p.cmd.Process.Kill() }

// Signal sends the program a signal.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

func (p *Process) name() string { return filepath.Base(p.cmd.Path) }
