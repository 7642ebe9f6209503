package gittest

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"io"
	"net"
	"net/url"
	"os/exec"
	"testing"

	sshserver "github.com/gliderlabs/ssh"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

func newKey(t *testing.T) (signer ssh.Signer, file string) {
	_, key, err := ed25519.GenerateKey(nil)
	must.NoError(t, err)
	signer, err = ssh.NewSignerFromKey(key)
	must.NoError(t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	must.NoError(t, err)
	return signer, writeFile(t, pem.EncodeToMemory(block))
}

func knownHostsFile(t *testing.T, address string, key ssh.Signer) string {
	return writeFile(t, []byte(knownhosts.Line([]string{address}, key.PublicKey())+"\n"))
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// serveSSH also has an ECDSA host key that the client does not know, and would choose unless told otherwise.
func serveSSH(t *testing.T, repo *gitrepo.Repo) config.Git {
	hostKey, _ := newKey(t)
	clientKey, keyFile := newKey(t)
	unlisted, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must.NoError(t, err)
	unlistedHostKey, err := ssh.NewSignerFromKey(unlisted)
	must.NoError(t, err)

	server := &sshserver.Server{
		HostSigners: []sshserver.Signer{unlistedHostKey, hostKey},
		PublicKeyHandler: func(ctx sshserver.Context, key sshserver.PublicKey) bool {
			return ctx.User() == "git" && sshserver.KeysEqual(key, clientKey.PublicKey())
		},
		Handler: runUploadPack,
	}
	listener := listen(t)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })

	address := listener.Addr().String()
	return config.Git{
		URL:            (&url.URL{Scheme: "ssh", Host: address, Path: repo.Dir}).String(),
		SSHKeyFile:     keyFile,
		KnownHostsFile: knownHostsFile(t, address, hostKey),
	}
}

func runUploadPack(session sshserver.Session) {
	words := session.Command()
	if len(words) != 2 || words[0] != "git-upload-pack" {
		_ = session.Exit(127)
		return
	}
	cmd := exec.CommandContext(session.Context(), "git", "upload-pack", "--", words[1])
	cmd.Stdout, cmd.Stderr = session, session.Stderr()
	// With Stdin set instead, Run would wait for the client to stop sending.
	stdin, err := cmd.StdinPipe()
	if err == nil {
		go func() { _, _ = io.Copy(stdin, session) }()
		err = cmd.Run()
	}
	if err != nil {
		_ = session.Exit(128)
	}
}

func TestSSHRefusals(t *testing.T) {
	repo := newRepo(t)
	commit(t, repo, files{"a.yaml": "1"})
	served := serveSSH(t, repo)
	address, err := url.Parse(served.URL)
	must.NoError(t, err)
	stranger, strangerFile := newKey(t)

	for mention, spoil := range map[string]func(*config.Git){
		"PULSYNC_GIT_SSH_KEY_FILE": func(g *config.Git) { g.SSHKeyFile = strangerFile },
		"is not known":             func(g *config.Git) { g.KnownHostsFile = writeFile(t, nil) },
		"the key that we trust":    func(g *config.Git) { g.KnownHostsFile = knownHostsFile(t, address.Host, stranger) },
	} {
		settings := served
		spoil(&settings)
		_ = expectPermanent(t, open(t, settings), mention)
	}
}
