package computetest

import (
	"net/http"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

const marker = "MARKER"

// setByHand writes a value that no manifest has to a resource of an earlier run.
func (b *bench) setByHand(run *rig.Run, kind resource.Kind, name string, key resource.Key, value string) {
	b.T.Helper()
	id := resource.ID{Kind: kind, Name: b.Expand("$T/ns/" + name)}
	target := policy.Target{Client: b.Admin(), ID: id, Declared: run.Outcome.Runs[0].Plan.Resource(id).Declared}
	b.must(policy.KindOf(kind).Write(b.T.Context(), target, []policy.Edit{{Key: key, After: resource.Value{JSON: value}}}))
}

func TestNoSecretOfAFunctionOrConnectorIsShown(t *testing.T) {
	b := newBench(t)
	w, server := b.Witness(), b.serve()
	declare := func(edition string) {
		value := marker + "-" + edition
		b.source.Declare(
			function(`jar: {url: "`+server.URL+`/code.jar?signature=`+value+`"}, userConfig: {password: `+value+`}, customRuntimeOptions: {env: `+value+`},
				secrets: {db: {path: vault, key: `+edition+`}}`),
			sink(localNar+"configs: {password: {nested: ["+value+"]}}"),
			source(localNar+"configs: {password: "+value+"}"),
			codePackage(`fileURL: "`+strings.Replace(server.URL, "://", "://user:"+value+"@", 1)+`/code.jar"`),
		)
	}

	w.SawRun(b.source.Declare(function(localJar + "secrets: {db: MARKER-in-place-of-a-pointer}")).Plan()).Fails("spec.secrets")
	declare("a")
	w.SawRun(b.source.Plan()).Says("password: [redacted]")
	created := w.SawRun(b.source.Apply())
	b.has(sinkPath, "configs", `{"password":{"nested":["MARKER-a"]}}`)

	// With the worker's clear-text provider, a function's secrets are the values themselves.
	b.setByHand(created, resource.Function, "f", "secrets", `{"db":"MARKER-clear"}`)
	b.setByHand(created, resource.Source, "s", "secrets", `{"undeclared":"MARKER-a-MARKER"}`)
	b.has(functionPath, "secrets", `{"db":"MARKER-clear"}`)
	w.SawRun(b.source.Plan()).Says("db: [redacted]")

	// A refusal may quote what was sent, and what the worker had.
	declare("b")
	var heal []func()
	for path, quoted := range map[string]string{functionPath: "MARKER-b, MARKER-clear", sinkPath: "MARKER-b, MARKER-a", sourcePath: "MARKER-b, MARKER-a-MARKER"} {
		heal = append(heal, b.Inject(proxy.Fault{Method: http.MethodPut, Path: path, Status: 400, Body: `{"reason":"cannot use ` + quoted + `"}`}))
	}
	w.SawRun(b.source.Sweep()).Fails("cannot use [redacted], [redacted]")
	for _, remove := range heal {
		remove()
	}
	w.SawRun(b.source.Apply()).WroteInAnyOrder("PUT "+functionPath, "PUT "+sinkPath, "PUT "+sourcePath)

	w.Judge(map[string]string{
		"log": "cannot use", "comment": "cannot use", "ledger": "cannot use", "outcomes": "cannot use", "metrics": `outcome="failed"`,
	}, marker)
}
