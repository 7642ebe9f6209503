package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/transport"
)

// pipeSession talks to a git-upload-pack that runs locally or over SSH.
// go-git's own sessions for those cannot be metered, or cancelled while they connect or close.
type pipeSession struct {
	stdin  io.Writer
	stdout io.Reader
	stderr *prefixBuffer
	// wait returns once the command has ended and stderr is complete.
	wait func()
	// kill ends the command in any state and frees its resources.
	kill      func()
	requested bool
}

func (s *pipeSession) listRefs(context.Context) (*packp.AdvRefs, error) {
	refs := packp.NewAdvRefs()
	err := refs.Decode(s.stdout)
	if line, ok := errors.AsType[*pktline.ErrorLine](err); ok {
		return nil, explainRefusal(line.Text)
	}
	switch {
	case errors.Is(err, packp.ErrEmptyAdvRefs):
		return nil, transport.ErrEmptyRemoteRepository
	case errors.Is(err, packp.ErrEmptyInput):
		s.wait()
		return nil, explainRefusal(string(s.stderr.text))
	case err != nil:
		return nil, fmt.Errorf("list refs: %w", err)
	}
	transport.FilterUnsupportedCapabilities(refs.Capabilities)
	return refs, nil
}

func (s *pipeSession) requestPack(_ context.Context, request *packp.UploadPackRequest) (io.ReadCloser, error) {
	s.requested = true
	var message bytes.Buffer
	if err := errors.Join(request.UploadRequest.Encode(&message), request.UploadHaves.Encode(&message, false), pktline.NewEncoder(&message).EncodeString("done\n")); err != nil {
		return nil, err
	}
	if _, err := message.WriteTo(s.stdin); err != nil {
		return nil, fmt.Errorf("request the commit: %w", err)
	}
	response := packp.NewUploadPackResponse(request)
	if err := response.Decode(io.NopCloser(s.stdout)); err != nil {
		return nil, fmt.Errorf("request the commit: %w", err)
	}
	return response, nil
}

func (s *pipeSession) close() {
	if !s.requested {
		// A flush packet ends the session cleanly, so the server logs no error.
		_, _ = s.stdin.Write(pktline.FlushPkt)
	}
	s.kill()
}

// permanentRefusals are parts of the messages that Git and the forges give for a missing or forbidden repository.
var permanentRefusals = []string{
	"does not appear to be a git repository", "not found", "could not be found", "cannot find",
	"does not exist", "no such repository", "denied", "dubious ownership",
}

func explainRefusal(message string) error {
	message = strings.Join(strings.Fields(message), " ")
	if message == "" {
		return errors.New("the remote hung up before it listed its refs")
	}
	for _, refusal := range permanentRefusals {
		if strings.Contains(strings.ToLower(message), refusal) {
			return unusablef("the remote said %q: check PULSYNC_GIT_URL, and that we may read the repository", message)
		}
	}
	return fmt.Errorf("the remote said %q", message)
}

// prefixBuffer keeps the first 512 bytes that are written to it.
type prefixBuffer struct{ text []byte }

func (o *prefixBuffer) Write(p []byte) (int, error) {
	const kept = 512
	o.text = append(o.text, p[:min(len(p), kept-len(o.text))]...)
	return len(p), nil
}

// fileRemote reads a local repository by running git upload-pack.
type fileRemote struct{ dir string }

func (r fileRemote) connect(ctx context.Context, meter *meter) (session, error) {
	cmd := exec.CommandContext(ctx, "git", "upload-pack", "--", r.dir)
	stderr := &prefixBuffer{}
	cmd.Stderr = stderr
	cmd.WaitDelay = time.Second
	stdin, stdinErr := cmd.StdinPipe()
	stdout, stdoutErr := cmd.StdoutPipe()
	if err := cmp.Or(stdinErr, stdoutErr); err != nil {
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
