package acceptance

import (
	"net/http"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

// templateOf is a PulsarTemplate that gives one manifest of the kind that it matches.
func templateOf(kind, selector, spec, entry string) rig.Manifest {
	text := strconv.Quote(rig.YAML(rig.Kind(kind, spec)))
	return rig.Kind("PulsarTemplate", "kinds: ["+kind+"], templates: [{objectTemplate: "+text+", "+entry+"}], "+selector)
}

func TestTemplateRemovesAZeroThatItStopsRendering(t *testing.T) {
	for _, c := range []struct{ field, path, holds string }{
		{`maxProducersPerTopic: 0`, "/maxProducersPerTopic", "0"},
		{`messageTTL: "0"`, "/messageTTL", "0"},
		{`deduplication: false`, "/deduplication", "false"},
		{`inactiveTopicPolicies: {deleteWhileInactive: false, inactiveTopicDeleteMode: delete_when_no_subscriptions, maxInactiveDurationInSeconds: 0}`,
			"/inactiveTopicPolicies", `{"inactiveTopicDeleteMode":"delete_when_no_subscriptions","maxInactiveDurationSeconds":0,"deleteWhileInactive":false}`},
	} {
		t.Run(c.path[1:], func(t *testing.T) {
			r := withNamespace(t, rig.Options{})
			s, path := r.Source("s"), ns+c.path
			template := templateOf("PulsarNamespace", "", `name: "{{ .Name }}", {{ if not (index .Annotations "free") }}`+c.field+`{{ end }}`, "")
			s.Declare(template, rig.Namespace("")).Push().Wrote("POST " + path)
			r.WantReply(path, c.holds)
			s.Declare(template, rig.Namespace("").Annotated("free: 'yes'")).Push().Wrote("DELETE " + path)
			r.WantReply(path, "")
			s.Declare(template, rig.Namespace("")).Push().Wrote("POST " + path)
			r.WantReply(path, c.holds)
		})
	}
}

func TestTemplateGivesQuotasWhileANamespaceIsGold(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s, quota := r.Source("s"), ns+"/backlogQuotaMap"
	gold := func(size string) rig.Manifest {
		return templateOf("PulsarNamespace", "labelSelector: {matchLabels: {tier: gold}}",
			`name: "{{ .Name }}", backlogQuotaRetentionPolicy: producer_exception, backlogQuotaLimitSize: `+size, "")
	}
	const held = `{"destination_storage":{"limit":1024,"limitSize":1024,"limitTime":-1,"policy":"producer_exception"}}`
	s.Declare(gold("1Ki"), rig.Namespace("maxProducersPerTopic: 5").Labelled("tier: tin")).Apply().Wrote("POST " + ns + "/maxProducersPerTopic")
	s.Declare(gold("1Ki"), rig.Namespace("maxProducersPerTopic: 5").Labelled("tier: gold")).Apply().Wrote("POST " + ns + "/backlogQuota?backlogQuotaType=destination_storage")
	r.WantReply(quota, held)

	for _, broken := range []string{"{{ .Values.size }}", "{{ if }}", "{{ `[` }}"} {
		s.Declare(gold(broken), rig.Namespace("").Labelled("tier: gold")).TryPush().Fails("main.yaml:5").Wrote()
	}
	r.WantReply(quota, held)

	s.Declare(gold("1Ki"), rig.Namespace("maxProducersPerTopic: 5").Labelled("tier: tin")).Push().Wrote("DELETE " + ns + "/backlogQuota?backlogQuotaType=destination_storage")
	r.WantReply(quota, "{}")
}

func TestTemplateGivesEveryTopicADeadLetterTopic(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s")
	template := templateOf("PulsarTopic", "annotationSelector: {matchExpressions: [{key: no-dlq, operator: DoesNotExist}]}",
		`name: "{{ .Name }}-DLQ", lifecyclePolicy: CleanUpAfterDeletion`, "")
	s.Declare(template, rig.Topic("a", "")).Apply().WroteInAnyOrder("PUT "+topics+"a", "PUT "+topics+"a-DLQ")
	s.Declare(template, rig.Topic("a", "").Annotated("no-dlq: ''")).Push()
	r.WantReply("persistent/$T/ns", `["persistent://$T/ns/a"]`)
}

func TestTemplatesHaveTheirOwnExcludedPaths(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("s").Declare(rig.Namespace(""),
		templateOf("PulsarNamespace", "", `name: "{{ .Name }}", messageTTL: 1h`, "excludedPaths: [.spec.messageTTL]"),
		templateOf("PulsarNamespace", "", `name: "{{ .Name }}", maxProducersPerTopic: 1`, ""))
	s.Apply()
	r.WantReply(ns+"/messageTTL", "3600")
	r.ByHand(http.MethodPost, ns+"/messageTTL", "7")
	r.ByHand(http.MethodPost, ns+"/maxProducersPerTopic", "7")
	s.Apply().Wrote("POST " + ns + "/maxProducersPerTopic")
}

func TestTemplateFolderServesTwoEnvironments(t *testing.T) {
	r := withNamespace(t, rig.Options{})
	s := r.Source("").File("dev.yaml", "{env: dev, ttl: 1m}").File("prod.yaml", "{env: prod, ttl: 1h}").
		File("ns.yaml.tmpl", rig.YAML(rig.Kind("PulsarNamespace", `name: "$T/{{ .Values.env }}", messageTTL: "{{ .Values.ttl }}"`)))
	for env, ttl := range map[string]string{"dev": "60", "prod": "3600"} {
		s.Job.Source.Name, s.Job.Source.ValuesFiles = env, []string{filepath.Join(s.Dir, env+".yaml")}
		s.Apply().Wrote("PUT namespaces/$T/" + env)
		r.WantReply("namespaces/$T/"+env+"/messageTTL", ttl)
	}
}
