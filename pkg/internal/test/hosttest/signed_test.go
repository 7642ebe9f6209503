package hosttest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/process"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func TestAnUnsignedHeadAppliesNothingAndIsAnnouncedOnce(t *testing.T) {
	h := newHost(t, rig.Options{})
	key, public, err := gitrepo.NewSigningKey(t.TempDir(), "ed25519")
	must.NoError(t, err)
	keysFile := filepath.Join(t.TempDir(), "signers")
	must.NoError(t, os.WriteFile(keysFile, []byte(public), 0o600))
	signHead := func() string {
		h.git("-c", "gpg.format=ssh", "-c", "user.signingKey="+key, "commit", "-S", "--amend", "--no-edit")
		sha, err := h.repo.Git("rev-parse", "HEAD")
		must.NoError(t, err)
		return sha
	}

	h.declare(withTTL("1m"))
	signHead()
	h.server, err = process.Serve(h.ctx, binary,
		append(h.envWithoutSecret(), "PULSYNC_WEBHOOK_SECRET="+webhookSecret, "PULSYNC_GIT_SIGNING_KEYS_FILE="+keysFile))
	must.NoError(t, err)
	t.Cleanup(func() { must.NoError(t, h.server.Stop()) })
	h.succeeded(h.nextRun())
	h.forget()

	unsigned := h.declare(withTTL("2m"))
	for range 2 {
		if run := h.tryPush(pushOf(unsigned)); run.Succeeded {
			t.Fatalf("the run succeeded: %+v", run)
		}
	}
	h.wantWrites()
	h.WantReply(ttlPath, "60")
	h.WantNewEvents(summary)
	events := h.Events()
	if run := events[len(events)-1].Run; !strings.Contains(strings.Join(run.Errors, "\n"), unsigned+" is refused: it is unsigned") {
		t.Errorf("announced %+v, want the commit and the cause", run)
	}

	h.push(signHead())
	h.wantWrites(ttlWrite)
	h.WantReply(ttlPath, "120")
}
