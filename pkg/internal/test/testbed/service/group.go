// Package service finds, runs and calls the third-party servers that tests need, such as Gitea and etcd.
package service

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

// tailBytes is how much of a server's log a failure shows.
const tailBytes = 20_000

// reaperScript collects process groups until its stdin closes, which happens
// however the test binary ends. Then it kills them and deletes the data.
const reaperScript = `groups=; while read -r group; do groups="$groups -$group"; done
[ -z "$groups" ] || kill -s KILL -- $groups
rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }`

// Group is a set of servers with one data directory. Neither outlives the test binary.
type Group struct {
	// Dir is the servers' working directory.
	Dir string

	// reaper runs reaperScript, and reaperInput is its stdin.
	reaper      *exec.Cmd
	reaperInput io.WriteCloser
	running     sync.WaitGroup
	// ended receives why the first server ended.
	ended chan error
}

// NewGroup makes the group's directory, as os.MkdirTemp does.
func NewGroup(parent, pattern string) (*Group, error) {
	dir, err := os.MkdirTemp(parent, pattern)
	if err != nil {
		return nil, err
	}
	g := &Group{Dir: dir, reaper: exec.Command("/bin/sh", "-c", reaperScript, "reaper", dir), ended: make(chan error, 1)}
	// The reaper has a process group of its own, so that it survives Ctrl-C.
	g.reaper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if g.reaperInput, err = g.reaper.StdinPipe(); err == nil {
		err = g.reaper.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return g, nil
}

// Start runs a server. Log finds its output under the base name of its program.
func (g *Group) Start(cmd *exec.Cmd) error {
	name := filepath.Base(cmd.Path)
	log, err := os.Create(g.logFile(name))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Dir, cmd.Stdout, cmd.Stderr = g.Dir, log, log
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	if err := cmd.Start(); err != nil {
		return err
	}
	g.running.Go(func() {
		_ = cmd.Wait() // the outcome is in cmd.ProcessState
		select {
		case g.ended <- fmt.Errorf("%s ended (%s) after printing:\n%s", name, cmd.ProcessState, g.Log(name)):
		default:
		}
	})
	if _, err := fmt.Fprintln(g.reaperInput, cmd.Process.Pid); err != nil {
		return errors.Join(err, cmd.Process.Kill())
	}
	return nil
}

// Await repeats try until it succeeds, a server ends, or must.HangTimeout passes. An error includes the named server's log.
func (g *Group) Await(name string, try func() error) error {
	deadline := time.After(must.HangTimeout)
	for {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case ended := <-g.ended:
			return ended
		case <-deadline:
			return fmt.Errorf("after %s: %w\n%s printed:\n%s", must.HangTimeout, err, name, g.Log(name))
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// Log is the end of what a server has printed.
func (g *Group) Log(name string) string {
	log, _ := os.ReadFile(g.logFile(name)) // it only decorates a failure
	return string(log[max(len(log)-tailBytes, 0):])
}

func (g *Group) logFile(name string) string { return filepath.Join(g.Dir, name+".log") }

// Stop ends the servers and deletes their data.
func (g *Group) Stop() {
	g.reaperInput.Close()
	_ = g.reaper.Wait() // nothing more can be done about what it leaves
	g.running.Wait()
}
