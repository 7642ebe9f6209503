package kube

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
)

// reaperScript waits for its stdin to close, which happens however the test
// binary ends. Then it deletes the data and kills its own process group.
const reaperScript = `read -r _; rm -rf -- "$1"; kill -s KILL 0`

// group is servers that do not outlive the test binary.
type group struct {
	dir      string
	reaper   *exec.Cmd
	lifeline io.Closer
	running  sync.WaitGroup
	// ended receives why the first server ended.
	ended chan error
}

func newGroup(dir string) (g *group, err error) {
	g = &group{dir: dir, reaper: exec.Command("/bin/sh", "-c", reaperScript, "reaper", dir), ended: make(chan error, 1)}
	g.reaper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if g.lifeline, err = g.reaper.StdinPipe(); err != nil {
		return nil, err
	}
	if err := g.reaper.Start(); err != nil {
		return nil, err
	}
	return g, nil
}

func (g *group) start(program string, args ...string) error {
	name := filepath.Base(program)
	log, err := os.Create(filepath.Join(g.dir, name+".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = g.dir, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.reaper.Process.Pid}
	if err := cmd.Start(); err != nil {
		return err
	}
	g.running.Go(func() {
		_ = cmd.Wait() // the outcome is in cmd.ProcessState
		select {
		case g.ended <- fmt.Errorf("%s ended (%s) after printing:\n%s", name, cmd.ProcessState, g.logTail(name)):
		default:
		}
	})
	return nil
}

func (g *group) logTail(name string) []byte {
	log, _ := os.ReadFile(filepath.Join(g.dir, name+".log")) // it only decorates an error
	return log[max(len(log)-2000, 0):]
}

func (g *group) stop() {
	g.lifeline.Close()
	_ = g.reaper.Wait() // it kills itself
	g.running.Wait()
}
