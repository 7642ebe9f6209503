package conformance

import (
	"path/filepath"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/javacode"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func init() {
	subjects[resource.Package] = subject{
		spec: func(_ *rig.Rig, name string, p *policy.Policy) string {
			file := "base.jar"
			if p.Name == "content" {
				// The last sample uploads this file. Any other would be a change that cannot take effect.
				file = "second.jar"
			}
			return `packageURL: "function://$T/ns/` + name + `@1", fileURL: ` + file
		},
		begin: func(l *lifecycleTest) bool {
			l.source.File("base.jar", "base").File("first.jar", "first").File("second.jar", "second")
			return false
		},
	}
	subjects[resource.Function] = workload(`className: Shout, jar: {path: base.jar}, inputs: [$T/ns/in]`, map[string]string{
		"deadLetterTopic": "maxMessageRetries: 1",
		"windowConfig":    "className: Parts$Count, windowConfig: {windowLengthCount: 2}",
	})
	subjects[resource.Source] = workload(`className: Greeter, archive: {path: base.jar}, topicName: $T/ns/out`, map[string]string{
		"batchSourceConfig": "className: Parts$Batch, batchSourceConfig: {discoveryTriggererClassName: Trigger}",
	})
	const transform = `transformFunction: "function://$T/ns/transform@0", transformFunctionClassName: Parts$BaseMapper`
	sink := workload(`className: FileSink, archive: {path: base.jar}, inputs: [$T/ns/in]`, map[string]string{
		"deadLetterTopic":            "maxMessageRetries: 1",
		"transformFunction":          transform,
		"transformFunctionClassName": transform,
		"transformFunctionConfig":    transform,
	})
	sink.prepare = uploadTransforms
	subjects[resource.Sink] = sink
}

// workload is a function, sink or source, with more fields for the policies that need them.
func workload(fields string, needs map[string]string) subject {
	return subject{
		spec: func(_ *rig.Rig, name string, p *policy.Policy) string {
			return `<<: {tenant: $T, namespace: ns, name: ` + name + `, ` + fields + `}, ` + needs[p.Name]
		},
		begin: beginWorkload,
	}
}

func uploadTransforms(r *rig.Rig) {
	source := r.Source("transforms")
	javacode.Write(r.T, r.Broker, filepath.Join(source.Dir, "code.jar"), "transform")
	var packages []rig.Manifest
	for _, version := range []string{"0", "1", "2"} {
		packages = append(packages, rig.Kind("PulsarPackage", `packageURL: "function://$T/ns/transform@`+version+`", fileURL: code.jar`).Named("v"+version))
	}
	source.Declare(packages...).Apply()
}

func beginWorkload(l *lifecycleTest) (handled bool) {
	for _, edition := range []string{"base", "first", "second"} {
		javacode.Write(l.T, l.Broker, filepath.Join(l.source.Dir, edition+".jar"), edition)
	}
	t, path := l.T, l.Expand("/admin/v3/"+string(l.kind.Name)+"s/$T/ns/"+l.name)
	t.Cleanup(func() { l.Broker.Call(t, "DELETE", path, "") })

	// The samples name topics and packages in acme/orders, which parallel tests would share, so use the test's own namespace.
	own := *l.policy
	samples := &own.Form.Samples
	for _, sample := range []*string{&samples.Set, &samples.Zero, &samples.Changed} {
		*sample = strings.ReplaceAll(*sample, "acme/orders", "$T/ns")
	}
	l.policy = &own
	if own.NotRemovableReason != policy.FixedAtCreation {
		return false
	}
	l.step(samples.Set)
	l.declare(samples.Changed).TryPush().Fails(own.Name, "needs replacement").Wrote()
	l.checkNotRemovable()
	return true
}
