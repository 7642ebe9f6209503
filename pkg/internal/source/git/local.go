package git

import (
	"context"
	"errors"
	"os/exec"
	"sync"
	"time"
)

// fileRemote reads a local repository by running git upload-pack.
type fileRemote struct{ dir string }

func (r fileRemote) connect(ctx context.Context, meter *meter) (session, error) {
	cmd := exec.CommandContext(ctx, "git", "upload-pack", "--", r.dir)
	stderr := &prefixBuffer{}
	cmd.Stderr = stderr
	cmd.WaitDelay = time.Second
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); errors.Is(err, exec.ErrNotFound) {
		return nil, unusablef("a file:// URL needs the git program: install it, or use HTTPS or SSH in PULSYNC_GIT_URL")
	} else if err != nil {
		return nil, err
	}

	wait := sync.OnceFunc(func() { _ = cmd.Wait() })
	kill := func() {
		// Closing the pipes ends git and lets it reap its children. If it does not exit, the context kills it.
		_ = stdin.Close()
		_ = stdout.Close()
		wait()
	}
	return &pipeSession{stdin: stdin, stdout: meteredReader{stdout, meter}, stderr: stderr, wait: wait, kill: kill}, nil
}
