package review_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

func TestLiveValuesAreShownOnlyWhereTheBranchOrTheScopeReaches(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.source.Rules = []config.Rule{{Name: "polite", Expression: `!resource.name.endsWith("rude")`, Message: "be polite"}}
	b.restart()
	b.Hand("PUT", "tenants/$T-bank", `{"allowedClusters":["`+b.Broker.Cluster+`"]}`)
	b.Hand("PUT", "namespaces/$T-bank/ns", `{"properties":{"owner":"LIVE-owner","LIVE-key":"x"}}`)
	b.Hand("POST", "namespaces/$T-bank/ns/permissions/LIVE-role", `["consume"]`)
	b.Hand("PUT", "resourcegroups/$T-group", `{"publishRateInMsgs":987654}`)
	b.commit("a.yaml", rig.YAML(rig.Namespace("messageTTL: 1h")))
	b.must(b.run(trigger.Push))

	b.propose("b.yaml", rig.YAML(
		rig.Kind("PulsarNamespace", `name: "$T-bank/ns", properties: {owner: me}`).Annotated("pulsync.io/mode: authoritative"),
		rig.Kind("PulsarResourceGroup", `name: "$T-group", publishRateInMsgs: 1`),
		rig.Kind("PulsarTenant", `name: "$T-new"`), rig.Kind("PulsarNamespace", `name: "$T-new/ns"`), rig.Topic("ours", ""),
	))
	b.Proxy.Take()
	b.must(b.reviewer.Plan(t.Context(), 1))
	for _, request := range b.Proxy.Take().Strings() {
		if strings.Contains(request, "-bank/") {
			t.Errorf("the plan sent %s", request)
		}
	}
	own, existing := b.plan("success: Plan: 3 to create, 2 to set. 2 resources not compared with the cluster.")
	b.omits(own+existing, "LIVE", "987654")
	b.inOrder(own, "+ tenant $T-new", "properties[owner]: unknown → me", "declares nothing in tenant $T-bank")

	b.source.Scope.Tenants = []string{b.Tenant + "*"}
	b.restart()
	own, _ = b.plan("failure")
	b.inOrder(own, "LIVE-owner → me")

	b.source.Scope.Tenants = nil
	b.restart()
	b.propose("b.yaml", rig.YAML(rig.Kind("PulsarTopic", `name: "$T-bank/ns/rude"`)))
	own, _ = b.plan("failure")
	b.inOrder(own, "be polite")

	// The ledger tells which tenants a broken branch has declared.
	b.commit("a.yaml", "apiVersion: pulsync.io/v1alpha1\nkind: [")
	b.propose("a.yaml", rig.YAML(rig.Namespace("messageTTL: 2h")))
	own, _ = b.plan("success")
	b.inOrder(own, "messageTTL: 1h → 2h")
}

func TestAPullRequestCannotPrintConfiguredCredentials(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.source.ValuesFiles = []string{"values.yaml"}
	b.source.Values = []byte(`{"dbPassword": "PLANTED-1", "db": {"url": "postgres://app:PLANTED-2@db.invalid/shop", "pinSecret": 987654},
		"env": [{"name": "API_TOKEN", "value": "PLANTED-3"}], "credentials": {"east": ["PLANTED-4"]}, "topics": {"password-reset": {"ttl": "2h"}}}`)
	b.restart()
	b.commit("values.yaml", "apiKey: PLANTED-5\n")
	template := func(properties string) string {
		return "apiVersion: pulsync.io/v1alpha1\nkind: PulsarNamespace\nspec:\n  name: $T/ns\n  properties:\n    db.password: {{ .Values.dbPassword }}\n" + properties
	}
	applied := template("    note: {{ .Values.dbPassword | b64enc }}\n    other: {{ .Values.apiKey }}\n")
	b.commit("a.yaml.tmpl", applied)
	b.must(b.run(trigger.Push))
	unwanted := []string{"PLANTED", "planted", "987654", base64.StdEncoding.EncodeToString([]byte("PLANTED-1"))}

	b.propose("a.yaml.tmpl", applied+"    all: {{ toJson .Values | lower | replace \"\\\"\" \" \" | quote }}\n"+
		"  messageTTL: {{ index .Values.topics \"password-reset\" \"ttl\" }}\n")
	own, existing := b.plan("success: Plan: 2 to set.")
	b.omits(own+existing, append(unwanted, "properties[note]", "properties[db.password]")...)
	b.inOrder(own, "→ 2h", "db.invalid/shop")

	b.propose("a.yaml.tmpl", template("    note: plain\n"))
	own, existing = b.plan("success: Plan: 1 to set, 1 to remove.")
	b.omits(own+existing, unwanted...)

	b.propose("values.yaml", "apiKey: PLANTED-6\n")
	own, existing = b.plan("success: Plan: 1 to set.")
	b.omits(own+existing, unwanted...)

	b.propose("b.yaml.tmpl", "{{ fail .Values.dbPassword }}")
	own, existing = b.plan("failure")
	b.omits(own+existing, unwanted...)
}
