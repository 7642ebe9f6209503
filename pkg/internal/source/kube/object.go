package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/source/kube/crstatus"
	"github.com/pulsync/pulsync/pkg/manifest"
)

// lastApplied is kubectl's copy of the whole manifest, secrets and all.
const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// Object is one custom resource. Its spec is never decoded here, and never written back.
type Object struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              json.RawMessage `json:"spec,omitempty"`
	Status            crstatus.Status `json:"status,omitzero"`

	// strays are the top-level fields that no manifest has. The loader must see them to refuse the resource.
	strays map[string]json.RawMessage
}

func objectOf(item *unstructured.Unstructured) (*Object, error) {
	data, err := item.MarshalJSON()
	if err != nil {
		return nil, err
	}
	var object Object
	if json.Unmarshal(data, &object) != nil {
		// Another controller's status need not fit ours.
		unstructured.RemoveNestedField(item.Object, "status")
		object = Object{}
		if data, err = item.MarshalJSON(); err == nil {
			err = json.Unmarshal(data, &object)
		}
	}
	if err == nil {
		err = json.Unmarshal(data, &object.strays)
	}
	for _, field := range []string{"apiVersion", "kind", "metadata", "spec", "status"} {
		delete(object.strays, field)
	}
	object.ManagedFields = nil
	return &object, err
}

// IsOperators reports whether the object is of pulsar-resources-operator's API group.
func (o *Object) IsOperators() bool { return o.APIVersion == manifest.OperatorAPIVersion }

// FileName names the object in messages and in the ledger.
func (o *Object) FileName() string { return o.Name + fileEnding(o.TypeMeta) }

func fileEnding(kind metav1.TypeMeta) string {
	if kind.APIVersion == manifest.OperatorAPIVersion {
		return "." + kind.Kind + ".operator"
	}
	return "." + kind.Kind
}

// File is the object as a manifest.
func (o *Object) File() (source.File, error) {
	annotations := maps.Clone(o.Annotations)
	delete(annotations, lastApplied)
	data, err := json.Marshal(Object{
		TypeMeta: o.TypeMeta, Spec: o.Spec,
		ObjectMeta: metav1.ObjectMeta{Name: o.Name, Namespace: o.Namespace, Labels: o.Labels, Annotations: annotations},
	})
	if err == nil && len(o.strays) > 0 {
		fields := maps.Clone(o.strays)
		if err = json.Unmarshal(data, &fields); err == nil {
			data, err = json.Marshal(fields)
		}
	}
	return source.File{Path: o.FileName(), Data: data}, err
}

// SetFinalizers replaces an object's finalizers, unless it has changed since it was read.
func (c *Client) SetFinalizers(ctx context.Context, o *Object, finalizers []string) error {
	type metadata struct {
		ResourceVersion string   `json:"resourceVersion"`
		Finalizers      []string `json:"finalizers"`
	}
	err := patch(ctx, c, o, map[string]metadata{"metadata": {o.ResourceVersion, finalizers}})
	if err == nil {
		o.Finalizers = finalizers
	}
	return err
}

// SetStatus replaces an object's status, unless another object has taken its name.
func (c *Client) SetStatus(ctx context.Context, o *Object, status crstatus.Status) error {
	// In a merge patch only null removes a field, so none is omitted.
	type fullStatus struct {
		ObservedGeneration int64                   `json:"observedGeneration"`
		Conditions         []metav1.Condition      `json:"conditions"`
		FailedPolicies     []crstatus.FailedPolicy `json:"failedPolicies"`
	}
	return patch(ctx, c, o, struct {
		Metadata map[string]types.UID `json:"metadata"`
		Status   fullStatus           `json:"status"`
	}{map[string]types.UID{"uid": o.UID}, fullStatus(status)}, "status")
}

func patch[P any](ctx context.Context, c *Client, o *Object, body P, subresources ...string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	options := metav1.PatchOptions{FieldManager: "pulsync", FieldValidation: metav1.FieldValidationIgnore}
	patched, err := c.at(resourceOf(o.APIVersion, o.Kind)).Patch(ctx, o.Name, types.MergePatchType, data, options, subresources...)
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err != nil:
		return fmt.Errorf("patch %s: %w", o.FileName(), err)
	}
	o.ResourceVersion, o.Finalizers = patched.GetResourceVersion(), patched.GetFinalizers()
	return nil
}
