package review_test

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/core/window"
	"github.com/pulsync/pulsync/pkg/internal/source/git"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

func TestAStatusFollowsItsCommitAndSweepsDoNotRepeatIt(t *testing.T) {
	b := newBench(t)
	quietSweeps := func() {
		t.Helper()
		_ = b.run(trigger.Sweep)
		b.restart()
		_ = b.run(trigger.Sweep)
		b.posted()
	}
	sha := b.commit("a.yaml", rig.YAML(rig.Namespace("messageTTL: 1h")))
	b.must(b.run(trigger.Push))
	b.posted("pulsync/prod pending", "pulsync/prod success: Applied: 1 created, 1 set.")
	if b.forge.commit != sha {
		t.Errorf("the status is on %s", b.forge.commit)
	}
	b.must(b.run(trigger.Push))
	b.Hand("POST", "namespaces/$T/ns/messageTTL", "5")
	quietSweeps()

	cure := b.Inject(proxy.Fault{Method: "POST", Path: "$T/ns/messageTTL", Status: 412, Body: `{"reason":"no"}`})
	b.commit("a.yaml", rig.YAML(rig.Namespace("messageTTL: 2h")))
	if err := b.run(trigger.Push); !retry.IsPermanent(err) {
		t.Errorf("got %v", err)
	}
	b.posted("pulsync/prod pending", "pulsync/prod failure: Nothing applied: 1 failed. namespace $T/ns")
	quietSweeps()
	cure()
	b.must(b.run(trigger.Sweep))
	b.posted("pulsync/prod success: Applied: 1 set.")

	later := time.Now().UTC().Add(3 * time.Hour)
	b.source.Windows = window.Windows{{Schedule: fmt.Sprintf("0 %d * * *", later.Hour()), Duration: "1h"}}
	b.commit("a.yaml", rig.YAML(rig.Namespace("messageTTL: 3h")))
	b.must(b.run(trigger.Push))
	b.posted("pulsync/prod pending: Applying", "pulsync/prod pending: Waiting: the next change window")
	quietSweeps()
	b.source.Windows = nil
	b.must(b.run(trigger.Sweep))
	b.posted("pulsync/prod success: Applied: 1 set.")
}

func TestAForgeInTroubleStopsNoApply(t *testing.T) {
	b := newBench(t)
	b.forge.refusal = errors.New("down")
	b.commit("a.yaml", rig.YAML(rig.Namespace("messageTTL: 1h")))
	b.must(b.run(trigger.Push))
	b.posted()
	b.forge.refusal = nil
	b.must(b.run(trigger.Sweep))
	b.posted("pulsync/prod success")

	b.forge.hang = make(chan struct{})
	b.commit("a.yaml", rig.YAML(rig.Namespace("messageTTL: 2h")))
	b.must(b.run(trigger.Push))
	b.Holds("namespaces/$T/ns/messageTTL", "7200")
	b.posted()
	close(b.forge.hang)
	b.must(b.run(trigger.Sweep))
	b.posted("pulsync/prod pending", "pulsync/prod success: Applied: 1 set.")
}

func TestAnUnsignedCommitTurnsRed(t *testing.T) {
	b := newBench(t)
	public, _, err := ed25519.GenerateKey(nil)
	b.must(err)
	key, err := ssh.NewPublicKey(public)
	b.must(err)
	b.source.Git.SigningKeysFile = filepath.Join(t.TempDir(), "keys")
	b.must(os.WriteFile(b.source.Git.SigningKeysFile, ssh.MarshalAuthorizedKey(key), 0o600))
	b.repository, err = git.New(*b.source.Git)
	b.must(err)

	sha := b.commit("a.yaml", rig.YAML(rig.Namespace("")))
	if err := b.run(trigger.Push); !retry.IsPermanent(err) || b.forge.commit != sha {
		t.Errorf("got %v, and a status on %q", err, b.forge.commit)
	}
	b.posted("pulsync/prod failure: Not applied:")
	b.restart()
	_ = b.run(trigger.Sweep)
	b.posted()
}

func TestAStatusNamesAClusterThatWasNotLookedAt(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	west := rig.New(t)
	connection := west.Config.Connections[0]
	connection.Name = "west"
	b.Config.Connections = append(b.Config.Connections, connection)
	b.commit("a.yaml", rig.YAML(rig.Kind("PulsarNamespace", `name: "$T/east"`), rig.Kind("PulsarNamespace", `name: "$T/west", connectionRef: {name: west}`)))
	b.must(b.run(trigger.Push))
	b.posted("pulsync/prod pending", "pulsync/prod success")

	// The source has claims on west, and no manifest leads there any more.
	west.Inject(proxy.Fault{Status: 403, Body: `{"reason":"no"}`})
	b.commit("a.yaml", rig.YAML(rig.Kind("PulsarNamespace", `name: "$T/east"`), rig.Namespace("")))
	for _, summary := range []string{"Applied: 1 created, stopped by an error.", "Not applied in full:"} {
		b.restart()
		_ = b.run(trigger.Push)
		b.posted("pulsync/prod pending", "pulsync/prod failure: "+summary+" connection west was not looked at")
	}
}
