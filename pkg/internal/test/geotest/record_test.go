package geotest

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func geo(spec string) rig.Manifest { return rig.Kind("PulsarGeoReplication", spec).Named("geo") }

// record declares the cluster $T without a connection.
func record(params string) rig.Manifest {
	return geo(`clusterName: "$T", clusterParamsOverride: {` + params + `}`)
}

// wantNoTrace checks that the policy is shown everywhere, and its secrets nowhere.
func wantNoTrace(w *rig.LeakCheck, runs []*rig.Run, secrets ...string) {
	for _, run := range runs {
		w.RecordRun(run)
	}
	w.WantNoSecrets(map[string]string{"report": "authParameters", "ledger": "authParameters", "outcomes": "authParameters"}, secrets...)
}

func TestUpdateKeepsTheRestOfTheRecord(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.ByHand("PUT", "clusters/$T", fmt.Sprintf(`{"serviceUrl":%q,"brokerServiceUrl":%q,"brokerServiceUrlTls":%q,"peerClusterNames":["standalone"],
		"brokerClientTlsEnabled":true,"brokerClientTrustCertsFilePath":"/etc/ca.pem","authenticationParameters":"token:theirs"}`,
		r.Broker.AdminURL, r.Broker.BrokerURL, r.Broker.TLSBrokerURL))
	before := r.ByHand("GET", "clusters/$T", "")
	moved := strings.Replace(r.Broker.BrokerURL, "127.0.0.1", "localhost", 1)
	for _, m := range []rig.Manifest{record(`brokerServiceURL: "` + moved + `"`), record(`brokerServiceURL: "` + moved + `"`).Operator()} {
		r.ByHand("POST", "clusters/$T", before)
		r.Source("s").Declare(m).Apply().Wrote("POST clusters/$T")
		r.WantReply("clusters/$T", strings.Replace(before, r.Broker.BrokerURL, moved, 1))
	}
}

func TestSecretsOfARecordAreNeverShown(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	w, s := r.NewLeakCheck(), r.Source("s")
	secrets := func(marker string) rig.Manifest {
		return record(fmt.Sprintf(`authentication: {authPlugin: p, authParameters: "token:%[1]s"}, brokerClientTlsKeyStorePassword: %[1]s-k,
			brokerClientTlsTrustStorePassword: %[1]s-t, brokerClientSslFactoryPluginParams: %[1]s-p`, marker))
	}
	runs := []*rig.Run{
		s.Declare(secrets("PLANTED1")).Plan(),
		s.Apply().Wrote("PUT clusters/$T"),
		s.Declare(secrets("PLANTED2")).Apply().Wrote("POST clusters/$T"),
	}
	if held := r.ByHand("GET", "clusters/$T", ""); strings.Count(held, "PLANTED2") != 4 {
		t.Fatalf("the broker holds %s", held)
	}
	// A refusal may echo a secret that the request did not change.
	stop := r.Inject(proxy.Fault{Method: "POST", Path: "/admin/v2/clusters/$T", Status: 400, Body: `{"reason":"bad record: PLANTED2-k token:PLANTED3"}`})
	changed := secrets("PLANTED2")
	changed.Spec = strings.Replace(changed.Spec, "token:PLANTED2", "token:PLANTED3", 1)
	runs = append(runs, s.Declare(changed).TryApply().Fails("bad record"))
	stop()
	wantNoTrace(w, runs, "PLANTED")
	s.Declare(record("listenerName: outside")).Apply().Wrote("POST clusters/$T").Omits("PLANTED")
	if held := r.ByHand("GET", "clusters/$T", ""); strings.Contains(held, "PLANTED") {
		t.Fatalf("the broker still holds %s", held)
	}
}

func TestRotatedTokenReachesTheRecord(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	key, err := base64.StdEncoding.DecodeString(r.Broker.TokenKey)
	must.NoError(t, err)
	file := filepath.Join(t.TempDir(), "token")
	rotate := func(id string) string {
		token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.RegisteredClaims{Subject: "admin", ID: id}).SignedString(key)
		must.NoError(t, err)
		must.NoError(t, os.WriteFile(file, []byte(token+"\n"), 0o600))
		return token
	}
	remote := r.Config.Connections[0]
	remote.Name, remote.ClusterName, remote.AdminURL, remote.SystemNamespace = "remote", r.Tenant, r.Broker.AdminURL, r.Tenant+"-own/remote"
	remote.Token, remote.TokenFile, remote.LendsCredentials = "", file, true
	r.Config.Connections = append(r.Config.Connections, remote)
	w, s := r.NewLeakCheck(), r.Source("s").Declare(geo("destinationConnectionRef: {name: remote}"))

	old := rotate("old")
	first := s.Push().Wrote("PUT clusters/$T")
	s.Push().Wrote()
	fresh := rotate("new")
	second := s.Push().Wrote("POST clusters/$T")
	if held := r.ByHand("GET", "clusters/$T", ""); !strings.Contains(held, `"authenticationParameters":"token:`+fresh+`"`) {
		t.Fatalf("the record lacks the new token: %s", held)
	}
	wantNoTrace(w, []*rig.Run{first, second}, old, fresh)
}

func TestRecordFromAConnection(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	b, s := r.Broker, r.Source("s")
	const flags = `"tlsAllowInsecureConnection":false,"brokerClientTlsEnabledWithKeyStore":false`
	declare := func(connection, override string) *rig.Source {
		return s.Declare(
			rig.Kind("PulsarConnection", `clusterName: "$T", brokerClientTrustCertsFilePath: /etc/ca.pem, `+connection).Named("remote").Operator(),
			geo("destinationConnectionRef: {name: remote}, "+override).Operator())
	}
	plain := fmt.Sprintf("adminServiceURL: %q, brokerServiceURL: %q", b.AdminURL, b.BrokerURL)

	declare(plain, "").Apply().Wrote("PUT clusters/$T")
	r.WantReply("clusters/$T", fmt.Sprintf(`{"serviceUrl":%q,"brokerServiceUrl":%q,"peerClusterNames":[],"brokerClientTlsEnabled":false,%s}`, b.AdminURL, b.BrokerURL, flags))

	declare(plain+fmt.Sprintf(", brokerServiceSecureURL: %q", b.TLSBrokerURL), fmt.Sprintf("clusterParamsOverride: {serviceSecureURL: %q, serviceURL: %q}", b.TLSAdminURL, b.AdminURL)).
		Apply().Wrote("POST clusters/$T").Says("serviceURL: has no effect")
	r.WantReply("clusters/$T", fmt.Sprintf(`{"serviceUrlTls":%q,"brokerServiceUrlTls":%q,"peerClusterNames":[],"brokerClientTlsEnabled":true,%s,"brokerClientTrustCertsFilePath":"/etc/ca.pem"}`, b.TLSAdminURL, b.TLSBrokerURL, flags))

	declare(fmt.Sprintf("adminServiceURL: %q", b.AdminURL), "").TryApply().Fails("lacks an admin URL or a broker URL").Wrote()
}
