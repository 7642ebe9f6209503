package policy

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/secret"
	"github.com/pulsync/pulsync/pkg/internal/base/units"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/manifest"
)

const (
	offloadField     = "offloadPolicies"
	offloadTimeField = "offloadThresholdTime"
	offloadSizeField = "offloadThresholdSize"
	offloadLagField  = "offloadDeletionLag"

	offloadSecondsKey = "managedLedgerOffloadThresholdInSeconds"
	offloadBytesKey   = "managedLedgerOffloadThresholdInBytes"
	offloadLagKey     = "managedLedgerOffloadDeletionLagInMillis"

	offloadPriorityKey = "managedLedgerOffloadedReadPriority"
	tieredStorageFirst = "TIERED_STORAGE_FIRST"
)

// offloadWire is the manifest's own type, because the admin API uses the same field names.
type offloadWire = manifest.OffloadPolicies

// offloadDefaults are the values that the broker fills in. They are dropped from declared and live values alike, so that the rest compares exactly.
var offloadDefaults = map[string]string{
	"offloadersDirectory":                          `"./offloaders"`,
	"managedLedgerOffloadMaxThreads":               "2",
	"managedLedgerOffloadReadThreads":              "2",
	"managedLedgerOffloadPrefetchRounds":           "1",
	"s3ManagedLedgerOffloadMaxBlockSizeInBytes":    "67108864",
	"s3ManagedLedgerOffloadReadBufferSizeInBytes":  "1048576",
	"s3ManagedLedgerOffloadRoleSessionName":        `"pulsar-s3-offload"`,
	"gcsManagedLedgerOffloadMaxBlockSizeInBytes":   "134217728",
	"gcsManagedLedgerOffloadReadBufferSizeInBytes": "1048576",
}

var topicOffload = offloadForm(typedForm[offloadWire]{
	samples: Samples{
		Set:     "{managedLedgerOffloadDriver: filesystem, managedLedgerOffloadThresholdInBytes: 1073741824, managedLedgerOffloadMaxThreads: 4}",
		Zero:    "{managedLedgerOffloadDriver: filesystem, managedLedgerOffloadThresholdInBytes: 0}",
		Changed: "{managedLedgerOffloadDriver: filesystem, managedLedgerOffloadThresholdInSeconds: 3600, managedLedgerOffloadedReadPriority: bookkeeper-first}",
	},
	parts:   sameNames[offloadWire](),
	declare: converted(declareTopicOffload),
	export:  func(spec reflect.Value, field string, w offloadWire) { put(spec, field, maskOffload(w)) },
})

// namespaceOffload is one policy of four fields, because the broker keeps the thresholds inside the offload policies.
var namespaceOffload = offloadForm(typedForm[offloadWire]{
	fields: []string{offloadTimeField, offloadSizeField, offloadLagField, offloadField},
	samples: Samples{
		Set:     "{offloadThresholdSize: 1Gi, offloadDeletionLag: 4h, offloadPolicies: {managedLedgerOffloadDriver: filesystem, managedLedgerOffloadMaxThreads: 4}}",
		Zero:    `{offloadThresholdSize: "0", offloadThresholdTime: "0", offloadDeletionLag: "0"}`,
		Changed: "{offloadThresholdTime: 1d}",
	},
	parts: func() map[string]string {
		parts := map[string]string{offloadTimeField: offloadSecondsKey, offloadSizeField: offloadBytesKey, offloadLagField: offloadLagKey}
		for key := range topicOffload.parts {
			parts[offloadField+"."+key] = key
		}
		return parts
	}(),
	declare: declareNamespaceOffload,
	export:  exportNamespaceOffload,
})

func offloadForm(w typedForm[offloadWire]) Form {
	w.unit, w.normalize = "object", normalizeOffload
	form := w.form()
	form.redact = func(v resource.Value) resource.Value {
		return resource.ValueOf(maskOffload(decoded[offloadWire](v)))
	}
	form.equal = func(declared, live resource.Value) bool {
		filled, _ := unmaskOffload(*resource.Wire[offloadWire](declared), decoded[offloadWire](live))
		return resource.ValueOf(filled).JSON == live.JSON
	}
	return form
}

func isThreshold(key string) bool {
	return key == offloadSecondsKey || key == offloadBytesKey || key == offloadLagKey
}

func normalizeOffload(w offloadWire) *offloadWire {
	if valueOr(w.ManagedLedgerOffloadDriver, "") != "google-cloud-storage" && valueOr(w.GCSManagedLedgerOffloadMaxBlockSizeInBytes, 0) == 64*units.MiB {
		// Older brokers fill in 64 MiB as the default.
		w.GCSManagedLedgerOffloadMaxBlockSizeInBytes = nil
	}
	keys := recast[record](w)
	maps.DeleteFunc(keys, func(key string, raw json.RawMessage) bool {
		return string(raw) == offloadDefaults[key] || string(raw) == `""`
	})
	if len(keys) == 0 {
		return nil
	}
	return new(recast[offloadWire](keys))
}

func declareOffload(in *Input, field string, w offloadWire) *offloadWire {
	if w.ManagedLedgerOffloadAutoTriggerSizeThresholdBytes != nil {
		in.failUnlessLenient(field+".managedLedgerOffloadAutoTriggerSizeThresholdBytes", "has no effect, because the broker drops it", "write "+offloadBytesKey)
	}
	if len(w.ManagedLedgerOffloadDriverMetadata) > 0 {
		in.failUnlessLenient(field+".managedLedgerOffloadDriverMetadata", "has no effect, because the broker drops it", "write managedLedgerExtraConfigurations")
	}
	w.ManagedLedgerOffloadAutoTriggerSizeThresholdBytes, w.ManagedLedgerOffloadDriverMetadata = nil, nil

	if written := valueOr(w.ManagedLedgerOffloadedReadPriority, ""); written != "" {
		// broker.conf uses bookkeeper-first, but the admin API silently drops that spelling.
		priority, at := strings.ToUpper(strings.ReplaceAll(written, "-", "_")), field+"."+offloadPriorityKey
		switch {
		case priority != "BOOKKEEPER_FIRST" && priority != tieredStorageFirst:
			in.failUnlessLenient(at, fmt.Sprintf("%q is not a known value", written), "write BOOKKEEPER_FIRST or TIERED_STORAGE_FIRST")
			priority = ""
		case priority != written && in.Dialect.isOperator():
			in.warn(at, "is sent as "+priority+", where the broker drops the operator's spelling", "write "+priority)
		}
		w.ManagedLedgerOffloadedReadPriority = &priority
	}
	if in.Dialect.isOperator() {
		// The operator cannot tell a zero from an omitted field, and sends neither.
		keys := recast[record](w)
		maps.DeleteFunc(keys, func(key string, raw json.RawMessage) bool { return string(raw) == "0" && !isThreshold(key) })
		w = recast[offloadWire](keys)
	}
	normalized := normalizeOffload(w)
	if normalized != nil && normalized.ManagedLedgerOffloadDriver == nil {
		for _, key := range slices.Sorted(maps.Keys(recast[record](*normalized))) {
			if !isThreshold(key) {
				in.fail(field+".managedLedgerOffloadDriver", "is required with "+key, "add it, such as aws-s3")
				return nil
			}
		}
	}
	return normalized
}

func declareTopicOffload(in *Input, field string, w offloadWire) *offloadWire {
	normalized := declareOffload(in, field, w)
	if normalized != nil && normalized.ManagedLedgerOffloadDriver == nil {
		in.warn(field, "has thresholds without a driver, which Pulsar 4.0 refuses on a topic", "add managedLedgerOffloadDriver and its bucket, or declare them on the namespace")
	}
	return normalized
}

func declareNamespaceOffload(in *Input, _ string) *offloadWire {
	w := valueOr(declareOffload(in, offloadField, getOrZero[offloadWire](in, offloadField)), offloadWire{})
	merge := func(field, key string, value *int64, nested **int64) {
		switch {
		case value == nil:
		case *nested == nil:
			*nested = value
		case **nested != *value:
			in.failUnlessLenient(field, "has no effect, because "+offloadField+"."+key+" differs", "remove one of the two")
		}
	}
	if text := get[manifest.Duration](in, offloadTimeField); text != nil {
		seconds := wholeUnits(in, offloadTimeField, *text, time.Second)
		if valueOr(seconds, 0) == units.Unlimited && in.Dialect.isOperator() {
			in.warn(offloadTimeField, "-1 is sent as never, where the operator sends 0, which offloads at once", `write "0" if you rely on that`)
		}
		merge(offloadTimeField, offloadSecondsKey, seconds, &w.ManagedLedgerOffloadThresholdInSeconds)
	}
	if text := get[manifest.Quantity](in, offloadSizeField); text != nil {
		merge(offloadSizeField, offloadBytesKey, sizeInBytes(in, offloadSizeField, *text), &w.ManagedLedgerOffloadThresholdInBytes)
	}
	if text := get[manifest.Duration](in, offloadLagField); text != nil {
		lag := wholeUnits(in, offloadLagField, *text, time.Second)
		if valueOr(lag, 0) > 0 {
			*lag *= 1000
		}
		merge(offloadLagField, offloadLagKey, lag, &w.ManagedLedgerOffloadDeletionLagInMillis)
	}
	return normalizeOffload(w)
}

func exportNamespaceOffload(spec reflect.Value, _ string, w offloadWire) {
	if seconds := w.ManagedLedgerOffloadThresholdInSeconds; seconds != nil {
		put(spec, offloadTimeField, manifest.Duration(units.FormatSeconds(*seconds)))
	}
	if size := w.ManagedLedgerOffloadThresholdInBytes; size != nil {
		put(spec, offloadSizeField, manifest.Quantity(units.FormatBytes(*size)))
	}
	w.ManagedLedgerOffloadThresholdInSeconds, w.ManagedLedgerOffloadThresholdInBytes = nil, nil
	if lag := w.ManagedLedgerOffloadDeletionLagInMillis; lag != nil && *lag%1000 == 0 {
		put(spec, offloadLagField, manifest.Duration(units.FormatSeconds(*lag/1000)))
		w.ManagedLedgerOffloadDeletionLagInMillis = nil
	}
	if normalizeOffload(w) != nil {
		put(spec, offloadField, maskOffload(w))
	}
}

var secretSetting = regexp.MustCompile(`(?i)secret|password|token|credential|key`)

func maskOffload(w offloadWire) offloadWire {
	for _, credential := range []**string{&w.S3ManagedLedgerOffloadCredentialID, &w.S3ManagedLedgerOffloadCredentialSecret} {
		if *credential != nil {
			*credential = new(secret.Mask)
		}
	}
	w.ManagedLedgerExtraConfigurations = maps.Clone(w.ManagedLedgerExtraConfigurations)
	for key := range w.ManagedLedgerExtraConfigurations {
		if secretSetting.MatchString(key) {
			w.ManagedLedgerExtraConfigurations[key] = secret.Mask
		}
	}
	return w
}

// unmaskOffload replaces masked credentials with the live ones, so that applying an export does not erase them.
// It reports whether every mask had a live value.
func unmaskOffload(w, live offloadWire) (filled offloadWire, complete bool) {
	complete = true
	fill := func(declared, stored *string) *string {
		switch {
		case valueOr(declared, "") != secret.Mask:
			return declared
		case stored == nil:
			complete = false
			return declared
		}
		return stored
	}
	w.S3ManagedLedgerOffloadCredentialID = fill(w.S3ManagedLedgerOffloadCredentialID, live.S3ManagedLedgerOffloadCredentialID)
	w.S3ManagedLedgerOffloadCredentialSecret = fill(w.S3ManagedLedgerOffloadCredentialSecret, live.S3ManagedLedgerOffloadCredentialSecret)
	w.ManagedLedgerExtraConfigurations = maps.Clone(w.ManagedLedgerExtraConfigurations)
	for key, value := range w.ManagedLedgerExtraConfigurations {
		w.ManagedLedgerExtraConfigurations[key] = *fill(&value, nilIfZero(live.ManagedLedgerExtraConfigurations[key]))
	}
	return w, complete
}
