package kube

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/service"
)

// serve starts both servers, and waits until the API server is ready.
func (c *Cluster) serve() error {
	etcd, etcdErr := program("etcd")
	apiServer, apiServerErr := program("kube-apiserver")
	addresses, addressesErr := service.FreeAddresses(3)
	key, keyErr := keyutil.MakeEllipticPrivateKeyPEM()
	if err := errors.Join(etcdErr, apiServerErr, addressesErr, keyErr); err != nil {
		return err
	}
	clients, peers, server := "http://"+addresses[0].String(), "http://"+addresses[1].String(), addresses[2]
	c.url, c.admin = "https://"+server.String(), c.path("admin.kubeconfig")
	token := rand.Text()
	if err := errors.Join(
		os.WriteFile(c.path("accounts.key"), key, 0o600),
		os.WriteFile(c.path("tokens.csv"), []byte(token+",admin,1,system:masters\n"), 0o600),
		c.writeKubeconfig(c.admin, token, "default"),
	); err != nil {
		return err
	}
	if err := c.servers.Start(exec.Command(etcd, "--data-dir=etcd",
		"--listen-client-urls="+clients, "--advertise-client-urls="+clients,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers,
	)); err != nil {
		return err
	}
	if err := c.servers.Start(exec.Command(apiServer, "--etcd-servers="+clients,
		"--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", server.Port), "--cert-dir=certs",
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
		"--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key", "--service-account-issuer="+c.url,
		"--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
	)); err != nil {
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

func (c *Cluster) await(try func() error) error { return c.servers.Await("kube-apiserver", try) }

// authorityFile is written by the API server as it starts.
func (c *Cluster) authorityFile() string { return c.path("certs/apiserver.crt") }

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
