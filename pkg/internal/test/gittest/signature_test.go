package gittest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/source/git"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

const accepted = ""

// signedSource is a repository with one commit, read by a source that requires signatures.
type signedSource struct {
	t          *testing.T
	repo       *gitrepo.Repo
	repository *git.Repository
	keysFile   string
}

func newSignedSource(t *testing.T) *signedSource {
	t.Helper()
	g := &signedSource{t: t, repo: newRepo(t), keysFile: filepath.Join(t.TempDir(), "keys")}
	commit(t, g.repo, files{"a.yaml": "a"})
	g.repository = open(t, config.Git{URL: g.repo.URL(), SigningKeysFile: g.keysFile})
	return g
}

func (g *signedSource) expect(keys, cause string) {
	g.t.Helper()
	must.NoError(g.t, os.WriteFile(g.keysFile, []byte(keys), 0o600))
	if cause == accepted {
		expectFiles(g.t, g.repository, "a.yaml=a")
		return
	}
	g.expectRefusal(cause)
}

func (g *signedSource) expectRefusal(cause string) {
	g.t.Helper()
	err, head := expectPermanent(g.t, g.repository, cause), runGit(g.t, g.repo, "rev-parse", "HEAD")
	if sha, refused := git.RefusedRevision(err); !refused || sha != head || !strings.Contains(err.Error(), head) {
		g.t.Errorf("%v refuses %q, want %s", err, sha, head)
	}
}

func (g *signedSource) rawHead() string {
	return runGit(g.t, g.repo, "cat-file", "commit", "HEAD") + "\n"
}

func (g *signedSource) replaceHead(raw string) {
	file := filepath.Join(g.t.TempDir(), "commit")
	must.NoError(g.t, os.WriteFile(file, []byte(raw), 0o600))
	runGit(g.t, g.repo, "update-ref", "HEAD", runGit(g.t, g.repo, "hash-object", "-t", "commit", "-w", file))
}

func (g *signedSource) attach(signature string) {
	header := "\ngpgsig " + strings.ReplaceAll(strings.TrimSpace(signature), "\n", "\n ")
	g.replaceHead(strings.Replace(g.rawHead(), "\n\n", header+"\n\n", 1))
}

func (g *signedSource) signWithSSH(keyFile string) {
	runGit(g.t, g.repo, "-c", "gpg.format=ssh", "-c", "user.signingKey="+keyFile, "commit", "-S", "--allow-empty", "--message=signed\n\ngpgsig in the message")
}

func (g *signedSource) signWithOpenPGP(key *openpgp.Entity, settings *packet.Config) {
	var signature strings.Builder
	must.NoError(g.t, openpgp.ArmoredDetachSign(&signature, key, strings.NewReader(g.rawHead()), settings))
	g.attach(signature.String())
}

func newSSHKey(t *testing.T, kind string) (file, public string) {
	t.Helper()
	file, public, err := gitrepo.NewSigningKey(t.TempDir(), kind)
	must.NoError(t, err)
	return file, public
}

func newOpenPGPKey(t *testing.T, settings packet.Config) *openpgp.Entity {
	t.Helper()
	settings.Algorithm = packet.PubKeyAlgoEdDSA
	key, err := openpgp.NewEntity("Ada", "", "ada@example.com", &settings)
	must.NoError(t, err)
	return key
}

func export(t *testing.T, key *openpgp.Entity) string {
	t.Helper()
	var text bytes.Buffer
	writer, err := armor.Encode(&text, openpgp.PublicKeyType, nil)
	must.NoError(t, err)
	must.NoError(t, key.Serialize(writer))
	must.NoError(t, writer.Close())
	return text.String() + "\n"
}

func TestSSHSignatures(t *testing.T) {
	for _, kind := range []string{"ed25519", "ecdsa", "rsa"} {
		t.Run(kind, func(t *testing.T) {
			g := newSignedSource(t)
			file, public := newSSHKey(t, kind)
			g.expect(public, "unsigned")
			g.signWithSSH(file)
			g.expect(public, accepted)
			g.replaceHead(strings.Replace(g.rawHead(), "author pulsync", "author someone", 1))
			g.expect(public, "bad signature")
		})
	}
}

// The head stays the same throughout, so every check but the first is of the cached commit.
func TestTheKeysFileIsReadOnEveryFetch(t *testing.T) {
	g := newSignedSource(t)
	file, public := newSSHKey(t, "ed25519")
	_, other := newSSHKey(t, "ed25519")
	private, err := os.ReadFile(file)
	must.NoError(t, err)
	pgp := export(t, newOpenPGPKey(t, packet.Config{}))
	g.signWithSSH(file)

	for _, c := range []struct{ keys, cause string }{
		{public, accepted},
		{other + pgp, "unknown key SHA256:"},
		{strings.ReplaceAll("# the team\n\n"+other+pgp+public, "\n", "\r\n"), accepted},
		{"ada@example.com,*@example.org " + public, accepted},
		{`"Ada L" namespaces="file,g*",valid-after="20200101",valid-before="29990101Z" ` + public, accepted},
		{`ada namespaces="file" ` + public, "unknown key"},
		{`ada namespaces="*,!git" ` + public, "unknown key"},
		{`ada valid-before="202001011200" ` + public, "expired key"},
		{`expiry-time="20200101" ` + public, "expired key"},
		{`ada valid-after="29990101" ` + public, "not yet valid key"},
		{`ada valid-before="soon" ` + public, `keys:1: "soon" is not a time`},
		{"ada cert-authority " + public, "keys:1: SSH certificates"},
		{public + "@revoked " + public, "keys:2: not an SSH public key"},
		{public + "-----BEGIN PGP PUBLIC KEY BLOCK-----\n" + pgp, "keys:2: the OpenPGP key has no END line"},
		{string(private), "keys:1: not an SSH public key"},
		{"# nobody\n", "lists no key"},
		{"", "lists no key"},
		{public, accepted},
	} {
		g.expect(c.keys, c.cause)
	}
	must.NoError(t, os.Remove(g.keysFile))
	g.expectRefusal("no such file")
}

func TestASignatureForAnotherPurposeIsRefused(t *testing.T) {
	g := newSignedSource(t)
	file, public := newSSHKey(t, "ed25519")
	sign := exec.Command("ssh-keygen", "-Y", "sign", "-n", "file", "-f", file)
	sign.Stdin = strings.NewReader(g.rawHead())
	signature, err := sign.Output()
	must.NoError(t, err)
	g.attach(string(signature))
	g.expect(public, "bad signature")

	commit(t, g.repo, nil)
	g.attach("-----BEGIN SIGNED MESSAGE-----\nAAAA\n-----END SIGNED MESSAGE-----")
	g.expect(public, "neither OpenPGP nor SSH")
}

func TestOpenPGPSignatures(t *testing.T) {
	g := newSignedSource(t)
	key, other := newOpenPGPKey(t, packet.Config{}), export(t, newOpenPGPKey(t, packet.Config{}))
	must.NoError(t, key.AddSigningSubkey(&packet.Config{Algorithm: packet.PubKeyAlgoEdDSA}))
	public := export(t, key)

	// go-git does not know this header, and it is signed like the rest.
	g.replaceHead(strings.Replace(g.rawHead(), "\n\n", "\nchange-id abc\n\n", 1))
	g.signWithOpenPGP(key, &packet.Config{Time: func() time.Time { return time.Now().Add(time.Minute) }})
	g.expect(other+public, accepted)
	g.expect(other, "unknown key")
	must.NoError(t, key.RevokeKey(packet.KeyCompromised, "", nil))
	g.expect(export(t, key), "revoked key")
	g.expect(public+export(t, key), "revoked key")

	g.replaceHead(strings.Replace(g.rawHead(), "change-id abc", "change-id abd", 1))
	g.expect(public, "bad signature")

	yesterday := packet.Config{KeyLifetimeSecs: 3600, Time: func() time.Time { return time.Now().AddDate(0, 0, -1) }}
	old := newOpenPGPKey(t, yesterday)
	commit(t, g.repo, nil)
	g.signWithOpenPGP(old, &yesterday)
	g.expect(export(t, old), "expired key")
}

func TestAProposalNeedsNoSignature(t *testing.T) {
	g := newSignedSource(t)
	openPull(t, g.repo, files{"a.yaml": "pull"})
	proposal, err := g.repository.FetchProposal(t.Context(), pullRef)
	must.NoError(t, err)
	expectContent(t, proposal.Merged, files{"a.yaml": "pull"})
}
