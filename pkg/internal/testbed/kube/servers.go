package kube

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
)

// patience allows for a busy machine. An idle one needs three seconds.
const patience = 2 * time.Minute

// serve starts both servers, and waits until the API server is ready.
func (c *Cluster) serve() error {
	etcd, etcdErr := c.program("etcd")
	apiServer, apiServerErr := c.program("kube-apiserver")
	ports, portsErr := freePorts(3)
	key, keyErr := keyutil.MakeEllipticPrivateKeyPEM()
	err := errors.Join(etcdErr, apiServerErr, portsErr, keyErr)
	if err != nil {
		return err
	}
	if c.servers, err = newGroup(c.dir); err != nil {
		return err
	}
	clients, peers := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1]
	c.url, c.admin = "https://127.0.0.1:"+ports[2], filepath.Join(c.dir, "admin.kubeconfig")
	token := rand.Text()
	if err := errors.Join(
		os.WriteFile(filepath.Join(c.dir, "accounts.key"), key, 0o600),
		os.WriteFile(filepath.Join(c.dir, "tokens.csv"), []byte(token+",admin,1,system:masters\n"), 0o600),
		c.writeKubeconfig(c.admin, token, "default"),
	); err != nil {
		return err
	}
	if err := c.servers.start(etcd, "--data-dir=etcd",
		"--listen-client-urls="+clients, "--advertise-client-urls="+clients,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers,
	); err != nil {
		return err
	}
	if err := c.servers.start(apiServer, "--etcd-servers="+clients,
		"--bind-address=127.0.0.1", "--secure-port="+ports[2], "--cert-dir=certs",
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
		"--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key", "--service-account-issuer="+c.url,
		"--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
	); err != nil {
		return err
	}
	return c.await(func() error { return c.ready(token) })
}

func (c *Cluster) ready(token string) error {
	client, err := rest.HTTPClientFor(&rest.Config{
		Host: c.url, BearerToken: token, Timeout: 5 * time.Second, TLSClientConfig: rest.TLSClientConfig{CAData: c.authority()},
	})
	if err != nil {
		return err
	}
	// The default namespace can appear after the server calls itself ready.
	for _, path := range []string{"/readyz", "/api/v1/namespaces/default"} {
		reply, err := client.Get(c.url + path)
		if err != nil {
			return err
		}
		reply.Body.Close()
		if reply.StatusCode/100 != 2 {
			return fmt.Errorf("GET %s: %s", path, reply.Status)
		}
	}
	return nil
}

// await tries until it succeeds, a server ends, or patience runs out.
func (c *Cluster) await(try func() error) error {
	deadline := time.After(patience)
	for {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case ended := <-c.servers.ended:
			return ended
		case <-deadline:
			return fmt.Errorf("after %s: %w\nkube-apiserver printed:\n%s", patience, err, c.servers.logTail("kube-apiserver"))
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// authorityFile is written by the API server as it starts.
func (c *Cluster) authorityFile() string { return filepath.Join(c.dir, "certs", "apiserver.crt") }

func (c *Cluster) authority() []byte {
	pem, _ := os.ReadFile(c.authorityFile()) // without it, the handshake fails and is tried again
	return pem
}

func (c *Cluster) writeKubeconfig(path, token, namespace string) error {
	return clientcmd.WriteToFile(api.Config{
		Clusters:       map[string]*api.Cluster{"test": {Server: c.url, CertificateAuthority: c.authorityFile()}},
		AuthInfos:      map[string]*api.AuthInfo{"test": {Token: token}},
		Contexts:       map[string]*api.Context{"test": {Cluster: "test", AuthInfo: "test", Namespace: namespace}},
		CurrentContext: "test",
	}, path)
}

// freePorts holds each port until it has all, so that they differ.
func freePorts(count int) ([]string, error) {
	var ports []string
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}
