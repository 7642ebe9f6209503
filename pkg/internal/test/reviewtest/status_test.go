package reviewtest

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
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

func TestAStatusFollowsItsCommitAndSweepsDoNotRepeatIt(t *testing.T) {
	f := newFixture(t)
	quietSweeps := func() {
		t.Helper()
		_ = f.run(trigger.Sweep)
		f.restart()
		_ = f.run(trigger.Sweep)
		f.wantStatuses()
	}
	sha := f.commit("a.yaml", rig.YAML(rig.Namespace("messageTTL: 1h")))
	must.NoError(t, f.run(trigger.Push))
	f.wantStatuses("pulsync/prod pending", "pulsync/prod success: Applied: 1 created, 1 set.")
	if f.forge.commit != sha {
		t.Errorf("the status is on %s", f.forge.commit)
	}
	must.NoError(t, f.run(trigger.Push))
	f.ByHand("POST", "namespaces/$T/ns/messageTTL", "5")
	quietSweeps()

	removeFault := f.Inject(proxy.Fault{Method: "POST", Path: "$T/ns/messageTTL", Status: 412, Body: `{"reason":"no"}`})
	f.commit("a.yaml", rig.YAML(rig.Namespace("messageTTL: 2h")))
	if err := f.run(trigger.Push); !retry.IsPermanent(err) {
		t.Errorf("got %v", err)
	}
	f.wantStatuses("pulsync/prod pending", "pulsync/prod failure: Nothing applied: 1 failed. namespace $T/ns")
	quietSweeps()
	removeFault()
	must.NoError(t, f.run(trigger.Sweep))
	f.wantStatuses("pulsync/prod success: Applied: 1 set.")

	later := time.Now().UTC().Add(3 * time.Hour)
	f.source.Windows = window.Windows{{Schedule: fmt.Sprintf("0 %d * * *", later.Hour()), Duration: "1h"}}
	f.commit("a.yaml", rig.YAML(rig.Namespace("messageTTL: 3h")))
	must.NoError(t, f.run(trigger.Push))
	f.wantStatuses("pulsync/prod pending: Applying", "pulsync/prod pending: Waiting: the next change window")
	quietSweeps()
	f.source.Windows = nil
	must.NoError(t, f.run(trigger.Sweep))
	f.wantStatuses("pulsync/prod success: Applied: 1 set.")
}

func TestAForgeInTroubleStopsNoApply(t *testing.T) {
	f := newFixture(t)
	f.forge.refusal = errors.New("down")
	f.commit("a.yaml", rig.YAML(rig.Namespace("messageTTL: 1h")))
	must.NoError(t, f.run(trigger.Push))
	f.wantStatuses()
	f.forge.refusal = nil
	must.NoError(t, f.run(trigger.Sweep))
	f.wantStatuses("pulsync/prod success")

	f.forge.hang = make(chan struct{})
	f.commit("a.yaml", rig.YAML(rig.Namespace("messageTTL: 2h")))
	must.NoError(t, f.apply(trigger.Push))
	f.WantReply("namespaces/$T/ns/messageTTL", "7200")
	f.wantStatuses()
	close(f.forge.hang)
	must.NoError(t, f.run(trigger.Sweep))
	f.wantStatuses("pulsync/prod pending", "pulsync/prod success: Applied: 1 set.")
}

func TestAnUnsignedCommitTurnsRed(t *testing.T) {
	f := newFixture(t)
	public, _, err := ed25519.GenerateKey(nil)
	must.NoError(t, err)
	key, err := ssh.NewPublicKey(public)
	must.NoError(t, err)
	f.source.Git.SigningKeysFile = filepath.Join(t.TempDir(), "keys")
	must.NoError(t, os.WriteFile(f.source.Git.SigningKeysFile, ssh.MarshalAuthorizedKey(key), 0o600))
	f.repository, err = git.New(*f.source.Git)
	must.NoError(t, err)

	sha := f.commit("a.yaml", rig.YAML(rig.Namespace("")))
	if err := f.run(trigger.Push); !retry.IsPermanent(err) || f.forge.commit != sha {
		t.Errorf("got %v, and a status on %q", err, f.forge.commit)
	}
	f.wantStatuses("pulsync/prod failure: Not applied:")
	f.restart()
	_ = f.run(trigger.Sweep)
	f.wantStatuses()
}

func TestAStatusNamesAClusterThatWasNotLookedAt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	west := rig.New(t)
	connection := west.Config.Connections[0]
	connection.Name = "west"
	f.Config.Connections = append(f.Config.Connections, connection)
	f.commit("a.yaml", rig.YAML(rig.Kind("PulsarNamespace", `name: "$T/east"`), rig.Kind("PulsarNamespace", `name: "$T/west", connectionRef: {name: west}`)))
	must.NoError(t, f.run(trigger.Push))
	f.wantStatuses("pulsync/prod pending", "pulsync/prod success")

	// The source has claims on west, and no manifest leads there any more.
	west.Inject(proxy.Fault{Status: 403, Body: `{"reason":"no"}`})
	f.commit("a.yaml", rig.YAML(rig.Kind("PulsarNamespace", `name: "$T/east"`), rig.Namespace("")))
	for _, summary := range []string{"Applied: 1 created, stopped by an error.", "Not applied in full:"} {
		f.restart()
		_ = f.run(trigger.Push)
		f.wantStatuses("pulsync/prod pending", "pulsync/prod failure: "+summary+" connection west was not looked at")
	}
}
