apiVersion: eventing.knative.dev/v1
kind: Broker
metadata:
  name: pulsync
  annotations:
    # Otherwise the in-memory channel holds a sender until the subscriber has answered:
    # the webhook would wait for the whole run, and a run for the hint that resumes it.
    messaging.knative.dev/async-handler: "true"
---
apiVersion: sources.knative.dev/v1
kind: SinkBinding
metadata:
  name: pulsync-webhook
spec:
  subject: {apiVersion: serving.knative.dev/v1, kind: Service, name: pulsync-webhook}
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: pulsync}
---
apiVersion: sources.knative.dev/v1
kind: SinkBinding
metadata:
  name: pulsync-gitpush
spec:
  subject: {apiVersion: serving.knative.dev/v1, kind: Service, name: pulsync-gitpush}
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: pulsync}
---
apiVersion: sources.knative.dev/v1
kind: SinkBinding
metadata:
  name: pulsync-crchange
spec:
  subject: {apiVersion: serving.knative.dev/v1, kind: Service, name: pulsync-crchange}
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: pulsync}
---
apiVersion: sources.knative.dev/v1
kind: SinkBinding
metadata:
  name: pulsync-sweep
spec:
  subject: {apiVersion: serving.knative.dev/v1, kind: Service, name: pulsync-sweep}
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: pulsync}
