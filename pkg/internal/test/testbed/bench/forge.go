package main

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
)

const webhookSecret = "bench"

// forge serves a site's manifests with Git's own HTTP backend, over TLS and with no added latency, and hears the outcomes of pushes.
type forge struct {
	*site
	repo     *gitrepo.Repo
	server   *httptest.Server
	caFile   string
	listener *listener
	// head and edited are the last commit, and the topic whose TTL it changed.
	head, edited string
}

// startForge needs the site to have been applied.
func (s *site) startForge(ctx context.Context) (f *forge, err error) {
	f = &forge{site: s, caFile: s.dir + ".pem"}
	if f.repo, err = gitrepo.Init(s.dir); err != nil {
		return nil, err
	}
	if f.head, err = f.repo.Commit("Declare", s.Files()); err != nil {
		return nil, err
	}
	// A forge keeps its repositories packed.
	if _, err := f.repo.Git("gc", "--quiet"); err != nil {
		return nil, err
	}
	programs, err := f.repo.Git("--exec-path")
	if err != nil {
		return nil, err
	}
	if f.listener, err = s.listen(); err != nil {
		return nil, err
	}
	f.server = httptest.NewTLSServer(&cgi.Handler{
		Path: filepath.Join(programs, "git-http-backend"), Env: []string{"GIT_PROJECT_ROOT=" + s.scratch, "GIT_HTTP_EXPORT_ALL=1"},
	})
	if err := os.WriteFile(f.caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: f.server.Certificate().Raw}), 0o600); err != nil {
		f.close()
		return nil, err
	}
	if err := f.moveSource(ctx); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

// moveSource records that the source, which was applied from a plain folder, now lives in the repository. Otherwise each push would need approval.
func (f *forge) moveSource(ctx context.Context) error {
	if _, err := f.repo.Git("remote", "add", "origin", f.gitURL()); err != nil {
		return err
	}
	_, err := f.runProgram(ctx, f.direct, f.env(f.direct), f.pulsync, "apply", f.dir, "--source", sourceName, "--yes", "--move-here")
	return err
}

func (f *forge) gitURL() string { return f.server.URL + "/" + f.Tenant }

func (f *forge) close() {
	f.server.Close()
	f.listener.close()
}

// sourceEnv points pulsync at the cluster and the repository.
func (f *forge) sourceEnv(r *route) []string {
	return append(f.env(r), "PULSYNC_SOURCE="+sourceName, "PULSYNC_GIT_URL="+f.gitURL(),
		"PULSYNC_GIT_CA_FILE="+f.caFile, "PULSYNC_WEBHOOK_SECRET="+webhookSecret)
}

func (f *forge) commitEdit() (err error) {
	var namespace int
	namespace, f.edited = f.edit()
	name, text := f.File(namespace)
	f.head, err = f.repo.Commit(fmt.Sprint("Edit ", f.edits), map[string]string{name: text})
	return err
}
