package computetest

import (
	"net/http"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

const marker = "MARKER"

// setByHand writes a value that no manifest has to a resource of an earlier run.
func (f *fixture) setByHand(run *rig.Run, kind resource.Kind, name string, key resource.Key, value string) {
	f.T.Helper()
	id := resource.ID{Kind: kind, Name: f.Expand("$T/ns/" + name)}
	target := policy.Target{Client: f.Admin(), ID: id, Declared: run.Outcome.Runs[0].Plan.Resource(id).Declared}
	must.NoError(f.T, policy.KindOf(kind).Write(f.T.Context(), target, []policy.Edit{{Key: key, After: resource.Value{JSON: value}}}))
}

func TestNoSecretOfAFunctionOrConnectorIsShown(t *testing.T) {
	f := newFixture(t)
	w, server := f.NewLeakCheck(), f.serve()
	declare := func(version string) {
		value := marker + "-" + version
		f.source.Declare(
			function(`jar: {url: "`+server.URL+`/code.jar?signature=`+value+`"}, userConfig: {password: `+value+`}, customRuntimeOptions: {env: `+value+`},
				secrets: {db: {path: vault, key: `+version+`}}`),
			sink(localNar+"configs: {password: {nested: ["+value+"]}}"),
			source(localNar+"configs: {password: "+value+"}"),
			codePackage(`fileURL: "`+strings.Replace(server.URL, "://", "://user:"+value+"@", 1)+`/code.jar"`),
		)
	}

	w.RecordRun(f.source.Declare(function(localJar + "secrets: {db: MARKER-in-place-of-a-pointer}")).Plan()).Fails("spec.secrets")
	declare("a")
	w.RecordRun(f.source.Plan()).Says("password: [redacted]")
	created := w.RecordRun(f.source.Apply())
	f.wantField(sinkPath, "configs", `{"password":{"nested":["MARKER-a"]}}`)

	// With the worker's clear-text provider, a function's secrets are the values themselves.
	f.setByHand(created, resource.Function, "f", "secrets", `{"db":"MARKER-clear"}`)
	f.setByHand(created, resource.Source, "s", "secrets", `{"undeclared":"MARKER-a-MARKER"}`)
	f.wantField(functionPath, "secrets", `{"db":"MARKER-clear"}`)
	w.RecordRun(f.source.Plan()).Says("db: [redacted]")

	// A refusal may quote what was sent, and what the worker had.
	declare("b")
	var removeFault []func()
	for path, quoted := range map[string]string{functionPath: "MARKER-b, MARKER-clear", sinkPath: "MARKER-b, MARKER-a", sourcePath: "MARKER-b, MARKER-a-MARKER"} {
		removeFault = append(removeFault, f.Inject(proxy.Fault{Method: http.MethodPut, Path: path, Status: 400, Body: `{"reason":"cannot use ` + quoted + `"}`}))
	}
	w.RecordRun(f.source.Sweep()).Fails("cannot use [redacted], [redacted]")
	for _, remove := range removeFault {
		remove()
	}
	w.RecordRun(f.source.Apply()).WroteInAnyOrder("PUT "+functionPath, "PUT "+sinkPath, "PUT "+sourcePath)

	w.WantNoSecrets(map[string]string{
		"log": "cannot use", "comment": "cannot use", "ledger": "cannot use", "outcomes": "cannot use", "metrics": `outcome="failed"`,
	}, marker)
}
