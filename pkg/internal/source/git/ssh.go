package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/transport"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/pulsync/pulsync/pkg/internal/base/secret"
	"github.com/pulsync/pulsync/pkg/internal/config"
)

type sshRemote struct {
	address, user, path     string
	keyFile, knownHostsFile string
}

func newSSHRemote(endpoint *transport.Endpoint, user string, git config.Git) (remote, error) {
	if git.SSHKeyFile == "" {
		return nil, errors.New("an SSH URL needs a key: set PULSYNC_GIT_SSH_KEY_FILE")
	}
	r := sshRemote{
		address:        net.JoinHostPort(strings.Trim(endpoint.Host, "[]"), strconv.Itoa(cmp.Or(endpoint.Port, gitssh.DefaultPort))),
		user:           cmp.Or(user, git.Username, gitssh.DefaultUsername),
		path:           endpoint.Path,
		keyFile:        git.SSHKeyFile,
		knownHostsFile: git.KnownHostsFile,
	}
	// As in Git, ssh://host/~user/repo is relative to a home folder.
	if strings.HasPrefix(r.path, "/~") {
		r.path = r.path[1:]
	}
	_, err := r.clientConfig()
	return r, err
}

func (r sshRemote) clientConfig() (*ssh.ClientConfig, error) {
	var key *gitssh.PublicKeys
	pem, err := secret.ReadFile(r.keyFile)
	if err == nil {
		key, err = gitssh.NewPublicKeys(r.user, pem, "")
	}
	if err != nil {
		return nil, fmt.Errorf("read the SSH key: %w: set PULSYNC_GIT_SSH_KEY_FILE to a private key without a passphrase", err)
	}
	var files []string
	if r.knownHostsFile != "" {
		files = []string{r.knownHostsFile}
	}
	hosts, err := gitssh.NewKnownHostsDb(files...)
	if err != nil {
		return nil, fmt.Errorf("read the known hosts: %w; or set PULSYNC_GIT_KNOWN_HOSTS_FILE to a file with the server's key", err)
	}
	return &ssh.ClientConfig{
		User:            r.user,
		Auth:            []ssh.AuthMethod{ssh.PublicKeys(key.Signer)},
		HostKeyCallback: hosts.HostKeyCallback(),
		// Otherwise the server may offer a key of a type that known_hosts lacks, which looks like a changed key.
		HostKeyAlgorithms: hosts.HostKeyAlgorithms(r.address),
	}, nil
}

func (r sshRemote) connect(ctx context.Context, meter *meter) (session, error) {
	settings, err := r.clientConfig()
	if err != nil {
		return nil, err
	}
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", r.address)
	if err != nil {
		return nil, fmt.Errorf("%w: if this lasts, check PULSYNC_GIT_URL", err)
	}
	disconnect := func() { _ = conn.Close() }
	context.AfterFunc(ctx, disconnect)

	handshakeTimer := time.AfterFunc(connectTimeout, disconnect)
	defer handshakeTimer.Stop()
	secured, channels, requests, err := ssh.NewClientConn(conn, r.address, settings)
	if err != nil {
		return nil, r.explainHandshake(err)
	}
	session, err := r.startUploadPack(ssh.NewClient(secured, channels, requests), meter)
	if err != nil {
		disconnect()
		return nil, fmt.Errorf("start git-upload-pack: %w", err)
	}
	return session, nil
}

func (r sshRemote) startUploadPack(client *ssh.Client, meter *meter) (*pipeSession, error) {
	command, err := client.NewSession()
	if err != nil {
		return nil, err
	}
	stderr := &prefixBuffer{}
	command.Stderr = stderr
	stdin, stdinErr := command.StdinPipe()
	stdout, stdoutErr := command.StdoutPipe()
	if err := cmp.Or(stdinErr, stdoutErr); err != nil {
		return nil, err
	}
	if err := command.Start("git-upload-pack '" + strings.ReplaceAll(r.path, "'", `'\''`) + "'"); err != nil {
		return nil, err
	}
	return &pipeSession{
		stdin:  stdin,
		stdout: meteredReader{stdout, meter},
		stderr: stderr,
		wait:   func() { _ = command.Wait() },
		kill:   func() { _ = client.Close() },
	}, nil
}

func (r sshRemote) explainHandshake(err error) error {
	keyErr, wrongKey := errors.AsType[*knownhosts.KeyError](err)
	mismatch, noAlgorithm := errors.AsType[*ssh.AlgorithmNegotiationError](err)
	switch {
	case wrongKey && len(keyErr.Want) == 0:
		return unusablef("the host %s is not known: add its key to PULSYNC_GIT_KNOWN_HOSTS_FILE", r.address)
	case wrongKey, errors.As(err, new(*knownhosts.RevokedError)), noAlgorithm && mismatch.What == "host key":
		return unusablef("the host %s does not have the key that we trust: "+
			"if it really changed its key, update PULSYNC_GIT_KNOWN_HOSTS_FILE", r.address)
	// The library has no type for this error.
	case strings.Contains(err.Error(), "unable to authenticate"):
		return unusablef("the server refused our key: register it as a deploy key, or change PULSYNC_GIT_SSH_KEY_FILE")
	}
	return fmt.Errorf("%w: if this lasts, check PULSYNC_GIT_URL", err)
}
