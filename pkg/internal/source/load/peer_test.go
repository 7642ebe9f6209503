package load_test

import (
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/source/load"
)

func TestCredentialsThatAreCopiedOrDefinedKeepTheirTLS(t *testing.T) {
	settings := &config.Config{Connections: []config.Connection{
		{Name: "secure", AdminURL: "https://east.invalid"},
		{Name: "plain", AdminURL: "http://east.invalid"},
		{Name: "west", ClusterName: "west", AdminURL: "https://west.invalid", BrokerURL: "pulsar+ssl://west.invalid", Token: "t", LendsCredentials: true},
	}}
	const (
		both    = "adminServiceURL: 'http://far.invalid', adminServiceSecureURL: 'https://far.invalid', brokerServiceURL: 'pulsar://far.invalid', "
		toWest  = "destinationConnectionRef: {name: west}, "
		toFar   = "destinationConnectionRef: {name: far}, "
		farTLS  = both + "brokerServiceSecureURL: 'pulsar+ssl://far.invalid', "
		preface = "---\napiVersion: pulsync.io/v1alpha1\n"
	)
	for _, c := range []struct{ far, geo, want string }{
		{farTLS, toWest, ""},
		{farTLS, toWest + "clusterParamsOverride: {tlsAllowInsecureConnection: true}", "whose certificate is checked"},
		{farTLS, toWest + "clusterParamsOverride: {brokerClientTlsEnabled: false}", "lacks an admin URL or a broker URL"},
		{farTLS, toWest + "connectionRef: {name: plain}", "would travel without"},
		{farTLS, toFar, ""},
		{both, toFar, "give it a brokerServiceSecureURL"},
		{both, toFar + "clusterParamsOverride: {brokerClientTlsEnabled: false}", ""},
		{both + "brokerServiceSecureURL: 'pulsar://far.invalid', ", toWest, "spec.brokerServiceSecureURL: "},
	} {
		text := preface + "kind: PulsarConnection\nmetadata: {name: far}\nspec: {" + c.far + "clusterName: far, authentication: {token: {value: t}}}\n" +
			preface + "kind: PulsarGeoReplication\nspec: {" + c.geo + "}\n"
		result := load.Load(&source.Snapshot{Documents: []source.Document{{Path: "m.yaml", Data: []byte(text)}}},
			load.Options{Config: settings, Source: config.Source{Name: "s", Connection: "secure"}, Local: true})
		if got := strings.Join(result.Problems.Of(diag.Error).Strings(), "\n"); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("{%s} {%s}: %q, want %q", c.far, c.geo, got, c.want)
		}
	}
}
