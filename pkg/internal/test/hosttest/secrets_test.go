package hosttest

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/process"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

// Every secret but the broker's token has the marker in it.
const marker = "MARKER"

// Some secrets are long enough to be cut off in a message that echoes them, and one has white space that messages collapse.
var (
	offloaded = rig.Namespace(`properties: {note: "\e[2J\x9b2J"}, offloadPolicies: {
  managedLedgerOffloadDriver: filesystem, s3ManagedLedgerOffloadCredentialId: MARKER-id-$N, s3ManagedLedgerOffloadCredentialSecret: MARKER-offload-$N,
  managedLedgerExtraConfigurations: {password: MARKER-extra-$N}}`).Labelled(`team: "\e[2J\x9b2J"`)
	neverAccepted = rig.YAML(
		rig.Kind("PulsarGeoReplication", `clusterName: "$T", clusterParamsOverride: {serviceURL: "http://pulsar.invalid",
  brokerClientTlsKeyStorePassword: "MARKER  store", authentication: {authPlugin: plugin, authParameters: "`+strings.Repeat("MARKER-auth", 60)+`"}}`),
		rig.Kind("PulsarSink", `tenant: "$T", namespace: ns, name: sink, archive: {url: "builtin://jdbc"}, inputs: ["$T/ns/in"],
  configs: {password: MARKER-sink, nested: {url: "jdbc://u:MARKER-nested@db"}}`),
		rig.Kind("PulsarConnection", `adminServiceURL: "http://pulsar.invalid", authentication: {token: {secretRef: {name: s, key: a}}}`).Named("unused"),
	) + "\n---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: MARKER-kubernetes}, data: {b: TUFSS0VSLWRhdGE=}}\n"
)

// leakCheck collects everything that pulsync shows to anyone, and searches it for secrets.
type leakCheck struct {
	*host
	servers *thirdParties
	secrets map[string]string
	env     []string
	shown   map[string]string
}

func TestNoSecretAndNoControlCharacterIsShown(t *testing.T) {
	t.Parallel()
	t.Run("variables that end in LF", func(t *testing.T) {
		w := newLeakCheck(t)
		w.env = append(w.env,
			"PULSYNC_TOKEN="+w.secrets["broker token"]+"\n", "PULSYNC_FORGE_TOKEN="+w.secrets["forge token"]+"\n",
			"PULSYNC_WEBHOOK_SECRET="+w.secrets["webhook secret"]+"\n", "PULSYNC_PREVIOUS_WEBHOOK_SECRET="+w.secrets["previous secret"]+"\n",
			"PULSYNC_GIT_URL="+strings.Replace(w.servers.URL, "//", "//user:"+w.secrets["Git token"]+"@", 1)+"/git/.git")
		w.start()
		w.refuseWrites(w.propose())
		w.wantNoLeak("MARKER-offload", "MARKER-auth", "MARKER-sink")
	})
	t.Run("files that end in CRLF", func(t *testing.T) {
		w := newLeakCheck(t)
		w.env = append(w.env, "PULSYNC_TOKEN=", "PULSYNC_OAUTH2_ISSUER_URL="+w.servers.URL+"/issuer", "PULSYNC_OAUTH2_CLIENT_ID=id", "PULSYNC_GIT_URL="+w.servers.URL+"/git/.git")
		for variable, secret := range map[string]string{
			"OAUTH2_CLIENT_SECRET": "OAuth2 secret", "GIT_TOKEN": "Git token", "FORGE_TOKEN": "forge token",
			"WEBHOOK_SECRET": "webhook secret", "PREVIOUS_WEBHOOK_SECRET": "previous secret",
		} {
			file := filepath.Join(t.TempDir(), variable)
			must.NoError(t, os.WriteFile(file, []byte(w.secrets[secret]+"\r\n"), 0o600))
			w.env = append(w.env, "PULSYNC_"+variable+"_FILE="+file)
		}
		w.start()
		w.wantNoLeak(w.secrets["OAuth2 secret"])
	})
}

func newLeakCheck(t *testing.T) *leakCheck {
	w := &leakCheck{host: newHost(t, rig.Options{}), shown: map[string]string{}}
	w.secrets = map[string]string{"broker token": w.Config.Connections[0].Token.Reveal()}
	for _, name := range []string{"OAuth2 secret", "Git token", "forge token", "webhook secret", "previous secret"} {
		w.secrets[name] = marker + "-" + strings.ReplaceAll(name, " ", "-")
	}
	w.servers = newThirdParties(w.host, w.secrets)
	w.env = append(w.envWithoutSecret(), "PULSYNC_ADMIN_URL="+w.servers.URL, "PULSYNC_LOG_LEVEL=debug",
		"PULSYNC_FORGE=github", "PULSYNC_FORGE_URL="+w.servers.URL+"/forge", "PULSYNC_FORGE_REPOSITORY=o/r")
	return w
}

func (w *leakCheck) declare(version, more string) (sha string) {
	return w.commit("main"+escapes+".yaml", strings.ReplaceAll(rig.YAML(offloaded), "$N", version)+"\n"+more)
}

// start starts the server, waits for a run that succeeds, and then has each third party refuse its credentials.
func (w *leakCheck) start() {
	sha := w.declare("1", "")
	server, err := process.Serve(w.ctx, binary, w.env)
	must.NoError(w.T, err)
	w.server = server
	w.T.Cleanup(func() { _ = server.Stop() })
	if run := w.nextRun(); !run.Succeeded {
		w.T.Fatalf("the first run failed:\n%s", server.Output())
	}
	w.awaitPosted(`"state":"success"`)

	w.servers.echo(`/issuer/token|/admin/`)
	w.pulsync(1, "plan", w.repo.Dir)
	w.servers.echo(`/git/`)
	w.failingPush(sha, "previous secret")
	w.servers.echo(`/forge/|/offloadPolicies`)
	w.failingPush(w.declare("2", ""), "webhook secret")
	_, err = server.Await(w.ctx, func(line string) bool { return strings.Contains(line, "the forge answered 400") })
	must.NoError(w.T, err)
	w.servers.echo("^$")
}

// propose plans further secrets, in a pull request and on the command line.
func (w *leakCheck) propose() (sha string) {
	w.pulsync(0, "export", w.Tenant)
	w.git("checkout", "-b", "proposal")
	sha = w.declare("3", neverAccepted)
	w.git("update-ref", "refs/pull/1/head", sha)
	w.openPullRequest()
	w.awaitPosted(`{"body":`)
	w.pulsync(0, "validate", w.repo.Dir)
	for _, format := range []string{"text", "json", "markdown"} {
		w.pulsync(0, "plan", w.repo.Dir, "--source", sourceName, "-o", format)
	}
	return sha
}

// refuseWrites merges the pull request, and has every write of a secret refused.
func (w *leakCheck) refuseWrites(sha string) {
	w.servers.echo(`^(PUT|POST) /admin/.*(/offloadPolicies|/clusters/|/sinks/)`)
	w.git("checkout", "-B", gitrepo.Branch)
	w.failingPush(sha, "webhook secret")
	w.awaitPosted(`"state":"failure"`)
	for _, format := range []string{"text", "json"} {
		w.pulsync(1, "apply", w.repo.Dir, "--source", sourceName, "--yes", "-o", format)
		w.pulsync(-1, "status", "-o", format)
		w.pulsync(0, "state", "list", "-o", format)
		w.pulsync(0, "events", "-o", format)
	}
}

func (w *leakCheck) collect() {
	w.shown["metrics"] = w.request(http.MethodGet, "/metrics", nil, nil)
	must.NoError(w.T, w.server.Stop())
	w.shown["log"], w.shown["forge"] = w.server.Output(), w.servers.read(&w.servers.posted)
	for _, topic := range []string{"ledger", "outcomes"} {
		for _, message := range w.Messages(w.System() + "/" + topic) {
			w.shown[topic] += fmt.Sprintln(message.Key(), message.Properties(), string(message.Payload()))
		}
	}
}

// wantNoLeak checks that the third parties echoed the secrets, and that pulsync showed none.
func (w *leakCheck) wantNoLeak(alsoEchoed ...string) {
	w.collect()
	echoed := w.servers.read(&w.servers.echoed)
	for _, secret := range append(alsoEchoed, w.secrets["broker token"], w.secrets["Git token"], w.secrets["forge token"]) {
		if !strings.Contains(echoed, secret) {
			w.T.Errorf("no refusal echoed %s", secret)
		}
	}
	for place, want := range map[string]string{"log": "echo", "ledger": "echo", "outcomes": "echo", "forge": "pulsync/", "metrics": "pulsync_"} {
		if !strings.Contains(w.shown[place], want) {
			w.T.Errorf("%s lacks %q:\n%s", place, want, w.shown[place])
		}
	}
	token := w.secrets["broker token"]
	traces := []string{marker, "TUFSS0VS", token[len(token)-20:]}
	for _, user := range []string{"user", "x-access-token"} {
		traces = append(traces, base64.RawStdEncoding.EncodeToString([]byte(user+":"+w.secrets["Git token"])))
	}
	secret := regexp.MustCompile(".{0,80}(" + strings.Join(traces, "|") + ").{0,20}")
	for place, text := range w.shown {
		if found := secret.FindString(text); found != "" {
			w.T.Errorf("%s shows a secret: %q", place, found)
		}
		reachesTerminal := !slices.Contains([]string{"ledger", "outcomes"}, place)
		if at := strings.IndexFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }); at >= 0 && reachesTerminal {
			w.T.Errorf("%s has a control character: %q", place, text[max(at-60, 0):min(at+10, len(text))])
		}
	}
}

// pulsync runs a command, and checks its exit code unless wantCode is negative.
func (w *leakCheck) pulsync(wantCode int, args ...string) {
	w.T.Helper()
	command, err := process.Start(w.env, binary, args...)
	must.NoError(w.T, err)
	defer func() { _ = command.Stop() }()
	code, err := command.Wait(w.ctx)
	must.NoError(w.T, err)
	if wantCode >= 0 && code != wantCode || command.Output() == "" {
		w.T.Errorf("%v exited with %d, want %d:\n%s", args, code, wantCode, command.Output())
	}
	w.shown[strings.Join(args, " ")] += command.Output() + "\n"
}

func (w *leakCheck) failingPush(sha, secret string) {
	w.T.Helper()
	push := pushOf(sha)
	push.secret = w.secrets[secret]
	w.deliver(push, http.StatusAccepted)
	run, err := w.server.AwaitDelivery(w.ctx, push.id)
	must.NoError(w.T, err)
	if run.Succeeded {
		w.T.Fatalf("the run succeeded: %+v", run)
	}
}

func (w *leakCheck) openPullRequest() {
	body := []byte(`{"action":"opened","number":1,"pull_request":{"state":"open","base":{"ref":"main"}}}`)
	w.request(http.MethodPost, "/webhook", body, http.Header{
		"Content-Type": {"application/json"}, "X-Github-Event": {"pull_request"}, "X-Hub-Signature-256": {gitrepo.Sign(w.secrets["webhook secret"], body)},
	})
}

func (w *leakCheck) request(method, path string, body []byte, header http.Header) string {
	w.T.Helper()
	status, reply := w.send(method, path, header, string(body))
	if status/100 != 2 {
		w.T.Fatalf("%s answered %d: %s", path, status, reply)
	}
	return reply
}

func (w *leakCheck) awaitPosted(text string) {
	w.T.Helper()
	must.EventuallyNoError(w.T, "the forge to get "+text, func() error {
		if posted := w.servers.read(&w.servers.posted); !strings.Contains(posted, text) {
			return fmt.Errorf("it got only:\n%s\n%s", posted, w.server.Output())
		}
		return nil
	})
}
