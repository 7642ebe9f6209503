package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/transport"
)

// pipeSession talks to a git-upload-pack that runs here or behind SSH. go-git's
// own sessions for those cannot be cancelled while they connect or close, nor metered.
type pipeSession struct {
	stdin  io.Writer
	stdout io.Reader
	stderr *opening
	// wait returns once the command has ended and stderr is complete.
	wait func()
	// kill ends the command in any state and frees its resources.
	kill      func()
	requested bool
}

func (s *pipeSession) listRefs(context.Context) (*packp.AdvRefs, error) {
	refs := packp.NewAdvRefs()
	err := refs.Decode(s.stdout)
	if line, said := errors.AsType[*pktline.ErrorLine](err); said {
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
		// Wanting nothing is the polite way to leave, and keeps the server's log clean.
		_, _ = s.stdin.Write(pktline.FlushPkt)
	}
	s.kill()
}

// lastingRefusals are parts of what Git and the forges say of a missing or forbidden repository.
var lastingRefusals = []string{
	"does not appear to be a git repository", "not found", "could not be found", "cannot find",
	"does not exist", "no such repository", "denied", "dubious ownership",
}

func explainRefusal(said string) error {
	said = strings.Join(strings.Fields(said), " ")
	if said == "" {
		return errors.New("the remote hung up before it listed its refs")
	}
	for _, refusal := range lastingRefusals {
		if strings.Contains(strings.ToLower(said), refusal) {
			return unusablef("the remote said %q: check PULSYNC_GIT_URL, and that we may read the repository", said)
		}
	}
	return fmt.Errorf("the remote said %q", said)
}
