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
	"time"
	"unicode"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/process"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

// Every secret but the broker's token has the marker in it.
const marker = "MARKER"

// The long secrets are cut off in any message that echoes them, and one has white space that is folded.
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

// witness keeps all that pulsync shows to anyone.
type witness struct {
	*host
	outside *outside
	secrets map[string]string
	env     []string
	shown   map[string]string
}

func TestNoSecretAndNoControlCharacterIsShown(t *testing.T) {
	t.Parallel()
	t.Run("variables that end in LF", func(t *testing.T) {
		w := newWitness(t)
		w.env = append(w.env,
			"PULSYNC_TOKEN="+w.secrets["broker token"]+"\n", "PULSYNC_FORGE_TOKEN="+w.secrets["forge token"]+"\n",
			"PULSYNC_WEBHOOK_SECRET="+w.secrets["webhook secret"]+"\n", "PULSYNC_PREVIOUS_WEBHOOK_SECRET="+w.secrets["previous secret"]+"\n",
			"PULSYNC_GIT_URL="+strings.Replace(w.outside.URL, "//", "//user:"+w.secrets["Git token"]+"@", 1)+"/git/.git")
		w.start()
		w.refuseWrites(w.propose())
		w.judge("MARKER-offload", "MARKER-auth", "MARKER-sink")
	})
	t.Run("files that end in CRLF", func(t *testing.T) {
		w := newWitness(t)
		w.env = append(w.env, "PULSYNC_TOKEN=", "PULSYNC_OAUTH2_ISSUER_URL="+w.outside.URL+"/issuer", "PULSYNC_OAUTH2_CLIENT_ID=id", "PULSYNC_GIT_URL="+w.outside.URL+"/git/.git")
		for variable, secret := range map[string]string{
			"OAUTH2_CLIENT_SECRET": "OAuth2 secret", "GIT_TOKEN": "Git token", "FORGE_TOKEN": "forge token",
			"WEBHOOK_SECRET": "webhook secret", "PREVIOUS_WEBHOOK_SECRET": "previous secret",
		} {
			file := filepath.Join(t.TempDir(), variable)
			w.check(os.WriteFile(file, []byte(w.secrets[secret]+"\r\n"), 0o600))
			w.env = append(w.env, "PULSYNC_"+variable+"_FILE="+file)
		}
		w.start()
		w.judge(w.secrets["OAuth2 secret"])
	})
}

func newWitness(t *testing.T) *witness {
	w := &witness{host: newHost(t, rig.Options{}), shown: map[string]string{}}
	w.secrets = map[string]string{"broker token": w.Config.Connections[0].Token.Reveal()}
	for _, name := range []string{"OAuth2 secret", "Git token", "forge token", "webhook secret", "previous secret"} {
		w.secrets[name] = marker + "-" + strings.ReplaceAll(name, " ", "-")
	}
	w.outside = newOutside(w.host, w.secrets)
	w.env = append(w.envWithoutSecret(), "PULSYNC_ADMIN_URL="+w.outside.URL, "PULSYNC_LOG_LEVEL=debug",
		"PULSYNC_FORGE=github", "PULSYNC_FORGE_URL="+w.outside.URL+"/forge", "PULSYNC_FORGE_REPOSITORY=o/r")
	return w
}

func (w *witness) declare(version, more string) (sha string) {
	return w.commit("main"+escapes+".yaml", strings.ReplaceAll(rig.YAML(offloaded), "$N", version)+"\n"+more)
}

// start serves a run that succeeds, and then has each party refuse its credentials.
func (w *witness) start() {
	sha := w.declare("1", "")
	server, err := process.Serve(w.ctx, binary, w.env)
	w.check(err)
	w.server = server
	w.T.Cleanup(func() { _ = server.Stop() })
	if run := w.nextRun(); !run.Succeeded {
		w.T.Fatalf("the first run failed:\n%s", server.Output())
	}
	w.awaitPosted(`"state":"success"`)

	w.outside.echo(`/issuer/token|/admin/`)
	w.pulsync(1, "plan", w.repo.Dir)
	w.outside.echo(`/git/`)
	w.failingPush(sha, "previous secret")
	w.outside.echo(`/forge/|/offloadPolicies`)
	w.failingPush(w.declare("2", ""), "webhook secret")
	_, err = server.Await(w.ctx, func(line string) bool { return strings.Contains(line, "the forge answered 400") })
	w.check(err)
	w.outside.echo("^$")
}

// propose has more secrets planned, in a pull request and on the command line.
func (w *witness) propose() (sha string) {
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

// refuseWrites merges the proposal, and has every write of a secret refused.
func (w *witness) refuseWrites(sha string) {
	w.outside.echo(`^(PUT|POST) /admin/.*(/offloadPolicies|/clusters/|/sinks/)`)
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

func (w *witness) collect() {
	w.shown["metrics"] = w.request(http.MethodGet, "/metrics", nil, nil)
	w.check(w.server.Stop())
	w.shown["log"], w.shown["forge"] = w.server.Output(), w.outside.read(&w.outside.posted)
	for _, topic := range []string{"ledger", "outcomes"} {
		for _, message := range w.Messages(w.System() + "/" + topic) {
			w.shown[topic] += fmt.Sprintln(message.Key(), message.Properties(), string(message.Payload()))
		}
	}
}

// judge demands that the secrets were echoed, and that none was shown.
func (w *witness) judge(alsoEchoed ...string) {
	w.collect()
	echoed := w.outside.read(&w.outside.echoed)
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

// pulsync runs a command, and demands its exit code unless that is negative.
func (w *witness) pulsync(wantCode int, args ...string) {
	w.T.Helper()
	command, err := process.Start(w.env, binary, args...)
	w.check(err)
	defer func() { _ = command.Stop() }()
	code, err := command.Wait(w.ctx)
	w.check(err)
	if wantCode >= 0 && code != wantCode || command.Output() == "" {
		w.T.Errorf("%v exited with %d, want %d:\n%s", args, code, wantCode, command.Output())
	}
	w.shown[strings.Join(args, " ")] += command.Output() + "\n"
}

func (w *witness) failingPush(sha, secret string) {
	w.T.Helper()
	push := pushOf(sha)
	push.secret = w.secrets[secret]
	w.deliver(push, http.StatusAccepted)
	run, err := w.server.AwaitDelivery(w.ctx, push.id)
	w.check(err)
	if run.Succeeded {
		w.T.Fatalf("the run succeeded: %+v", run)
	}
}

func (w *witness) openPullRequest() {
	body := []byte(`{"action":"opened","number":1,"pull_request":{"state":"open","base":{"ref":"main"}}}`)
	w.request(http.MethodPost, "/webhook", body, http.Header{
		"Content-Type": {"application/json"}, "X-Github-Event": {"pull_request"}, "X-Hub-Signature-256": {gitrepo.Sign(w.secrets["webhook secret"], body)},
	})
}

func (w *witness) request(method, path string, body []byte, header http.Header) string {
	w.T.Helper()
	status, reply := w.send(method, path, header, string(body))
	if status/100 != 2 {
		w.T.Fatalf("%s answered %d: %s", path, status, reply)
	}
	return reply
}

func (w *witness) awaitPosted(text string) {
	w.T.Helper()
	for deadline := time.Now().Add(30 * time.Second); !strings.Contains(w.outside.read(&w.outside.posted), text); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.T.Fatalf("the forge got no %s, only:\n%s\n%s", text, w.outside.read(&w.outside.posted), w.server.Output())
		}
	}
}
