// Package kube runs a real kube-apiserver and etcd for tests. No controller runs:
// nothing collects garbage, empties a deleted namespace or starts a pod.
package kube

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Cluster is an API server on loopback, with RBAC on.
type Cluster struct {
	// root is the module's, and dir holds all that the cluster writes.
	root, dir string
	kubectl   string
	url       string
	// admin is the path of the administrator's kubeconfig.
	admin   string
	servers *group
}

// Start is for TestMain. It returns once the definitions in infra/crds are established.
func Start() (*Cluster, error) {
	root, err := moduleRoot()
	if err != nil {
		return nil, err
	}
	c := &Cluster{root: root}
	if c.kubectl, err = c.program("kubectl"); err != nil {
		return nil, err
	}
	if c.dir, err = os.MkdirTemp("", "pulsync-kube-"); err != nil {
		return nil, err
	}
	if err = c.serve(); err == nil {
		err = c.define("", "--kustomize", filepath.Join(root, "infra", "crds"))
	}
	if err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

// Stop ends the servers and deletes their data.
func (c *Cluster) Stop() {
	if c.servers != nil {
		c.servers.stop()
	}
	os.RemoveAll(c.dir)
}

// Kubectl runs kubectl as the administrator, or as whoever a --kubeconfig among args names.
// It returns the standard output, or an error with the standard error.
func (c *Cluster) Kubectl(stdin string, args ...string) (string, error) {
	cmd := exec.Command(c.kubectl, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.admin, "KUBECACHEDIR="+filepath.Join(c.dir, "kubectl"), "KUBERC=off")
	cmd.Stdin = strings.NewReader(stdin)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(stdout), err
}

// Must is Kubectl that fails the test on an error.
func (c *Cluster) Must(t testing.TB, stdin string, args ...string) string {
	t.Helper()
	stdout, err := c.Kubectl(stdin, args...)
	must(t, err)
	return stdout
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// program looks on PATH, and then where make installs.
func (c *Cluster) program(name string) (string, error) {
	for _, candidate := range []string{name, filepath.Join(c.root, ".cache", "kubernetes", "bin", name)} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not on PATH or in .cache; run make kubernetes", name)
}

func moduleRoot() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("the working directory is not inside the module")
}
