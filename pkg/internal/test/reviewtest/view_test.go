package reviewtest

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

func TestLiveValuesAreShownOnlyWhereTheBranchOrTheScopeReaches(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.source.Rules = []config.Rule{{Name: "polite", Expression: `!resource.name.endsWith("rude")`, Message: "be polite"}}
	f.restart()
	f.ByHand("PUT", "tenants/$T-bank", `{"allowedClusters":["`+f.Broker.Cluster+`"]}`)
	f.ByHand("PUT", "namespaces/$T-bank/ns", `{"properties":{"owner":"LIVE-owner","LIVE-key":"x"}}`)
	f.ByHand("POST", "namespaces/$T-bank/ns/permissions/LIVE-role", `["consume"]`)
	f.ByHand("PUT", "resourcegroups/$T-group", `{"publishRateInMsgs":987654}`)
	f.commit("a.yaml", rig.YAML(rig.Namespace("messageTTL: 1h")))
	must.NoError(t, f.run(trigger.Push))

	f.propose("b.yaml", rig.YAML(
		rig.Kind("PulsarNamespace", `name: "$T-bank/ns", properties: {owner: me}`).Annotated("pulsync.io/mode: authoritative"),
		rig.Kind("PulsarResourceGroup", `name: "$T-group", publishRateInMsgs: 1`),
		rig.Kind("PulsarTenant", `name: "$T-new"`), rig.Kind("PulsarNamespace", `name: "$T-new/ns"`), rig.Topic("ours", ""),
	))
	f.Proxy.Take()
	must.NoError(t, f.reviewer.Plan(t.Context(), 1))
	for _, request := range f.Proxy.Take().Strings() {
		if strings.Contains(request, "-bank/") {
			t.Errorf("the plan sent %s", request)
		}
	}
	own, existing := f.plan("success: Plan: 3 to create, 2 to set. 2 resources not compared with the cluster.")
	f.wantAbsent(own+existing, "LIVE", "987654")
	f.wantInOrder(own, "+ tenant $T-new", "properties[owner]: unknown → me", "declares nothing in tenant $T-bank")

	f.source.Scope.Tenants = []string{f.Tenant + "*"}
	f.restart()
	own, _ = f.plan("failure")
	f.wantInOrder(own, "LIVE-owner → me")

	f.source.Scope.Tenants = nil
	f.restart()
	f.propose("b.yaml", rig.YAML(rig.Kind("PulsarTopic", `name: "$T-bank/ns/rude"`)))
	own, _ = f.plan("failure")
	f.wantInOrder(own, "be polite")

	// The ledger tells which tenants a broken branch has declared.
	f.commit("a.yaml", "apiVersion: pulsync.io/v1alpha1\nkind: [")
	f.propose("a.yaml", rig.YAML(rig.Namespace("messageTTL: 2h")))
	own, _ = f.plan("success")
	f.wantInOrder(own, "messageTTL: 1h → 2h")
}

func TestAPullRequestCannotPrintConfiguredCredentials(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.source.ValuesFiles = []string{"values.yaml"}
	f.source.Values = []byte(`{"dbPassword": "PLANTED-1", "db": {"url": "postgres://app:PLANTED-2@db.invalid/shop", "pinSecret": 987654},
		"env": [{"name": "API_TOKEN", "value": "PLANTED-3"}], "credentials": {"east": ["PLANTED-4"]}, "topics": {"password-reset": {"ttl": "2h"}}}`)
	f.restart()
	f.commit("values.yaml", "apiKey: PLANTED-5\n")
	template := func(properties string) string {
		return "apiVersion: pulsync.io/v1alpha1\nkind: PulsarNamespace\nspec:\n  name: $T/ns\n  properties:\n    db.password: {{ .Values.dbPassword }}\n" + properties
	}
	applied := template("    note: {{ .Values.dbPassword | b64enc }}\n    other: {{ .Values.apiKey }}\n")
	f.commit("a.yaml.tmpl", applied)
	must.NoError(t, f.run(trigger.Push))
	unwanted := []string{"PLANTED", "planted", "987654", base64.StdEncoding.EncodeToString([]byte("PLANTED-1"))}

	f.propose("a.yaml.tmpl", applied+"    all: {{ toJson .Values | lower | replace \"\\\"\" \" \" | quote }}\n"+
		"  messageTTL: {{ index .Values.topics \"password-reset\" \"ttl\" }}\n")
	own, existing := f.plan("success: Plan: 2 to set.")
	f.wantAbsent(own+existing, append(unwanted, "properties[note]", "properties[db.password]")...)
	f.wantInOrder(own, "→ 2h", "db.invalid/shop")

	f.propose("a.yaml.tmpl", template("    note: plain\n"))
	own, existing = f.plan("success: Plan: 1 to set, 1 to remove.")
	f.wantAbsent(own+existing, unwanted...)

	f.propose("values.yaml", "apiKey: PLANTED-6\n")
	own, existing = f.plan("success: Plan: 1 to set.")
	f.wantAbsent(own+existing, unwanted...)

	f.propose("b.yaml.tmpl", "{{ fail .Values.dbPassword }}")
	own, existing = f.plan("failure")
	f.wantAbsent(own+existing, unwanted...)
}
