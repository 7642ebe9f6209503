package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/workload"
)

var (
	peerApply = figure{name: "First apply: peer", against: floorApply.name}
	peerPlan  = figure{name: "Full check: peer's plan", against: floorScan.name}
	peerEdit  = figure{name: "Edit of one TTL: peer's apply", against: floorScan.name}
)

// measurePeer runs the peer, which is terraform or tofu, once on each route, at the first size. It runs no init, so it installs nothing:
// the CLI's configuration must name terraform-provider-pulsar in dev_overrides.
func (b *bench) measurePeer(ctx context.Context) error {
	for _, r := range b.routes {
		s, err := b.newFixture(w(b.sizes[0]))
		if err != nil {
			return err
		}
		err = s.takeTurns(ctx, s.shape, r, 1, turn{peerApply, s.peerApply}, turn{peerPlan, s.peerPlan}, turn{peerEdit, s.peerEdit})
		if err = errors.Join(err, s.unload(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func (s *fixture) peerApply(ctx context.Context, r *route) (sample, error) {
	used, err := s.runPeer(ctx, r, "apply", "-auto-approve")
	if err == nil {
		err = s.verify(ctx)
	}
	return used, err
}

func (s *fixture) peerPlan(ctx context.Context, r *route) (sample, error) {
	return s.runPeer(ctx, r, "plan", "-detailed-exitcode")
}

func (s *fixture) peerEdit(ctx context.Context, r *route) (sample, error) {
	_, topic := s.edit()
	used, err := s.runPeer(ctx, r, "apply", "-auto-approve")
	return used, errors.Join(err, s.verifyTTL(ctx, topic))
}

func (s *fixture) runPeer(ctx context.Context, r *route, verb, option string) (sample, error) {
	if err := os.WriteFile(filepath.Join(s.dir, "main.tf"), []byte(s.hcl(r)), 0o600); err != nil {
		return nil, err
	}
	// Without CHECKPOINT_DISABLE, terraform checks online for updates.
	return s.runProgram(ctx, r, []string{"CHECKPOINT_DISABLE=1"}, s.peer, "-chdir="+s.dir, verb, option, "-input=false", "-no-color")
}

const tenantHCL = `terraform {
  required_providers {
    pulsar = { source = "streamnative/pulsar" }
  }
}
provider "pulsar" {
  web_service_url = %q
  token           = %q
}
resource "pulsar_tenant" "tenant" {
  tenant           = %q
  allowed_clusters = [%q]
}
`

const namespaceHCL = `resource "pulsar_namespace" %[1]q {
  tenant    = pulsar_tenant.tenant.tenant
  namespace = %[1]q
  namespace_config {
    message_ttl_seconds = %[2]d
  }
  retention_policies {
    retention_minutes    = "%[3]d"
    retention_size_in_mb = "%[4]d"
  }
  backlog_quota {
    type          = "destination_storage"
    limit_bytes   = "%[5]d"
    limit_seconds = "-1"
    policy        = %[6]q
  }
  permission_grant {
    role    = %[7]q
    actions = ["produce", "consume"]
  }
}
`

const topicHCL = `resource "pulsar_topic" "%[1]s-%[2]s" {
  tenant     = pulsar_tenant.tenant.tenant
  namespace  = pulsar_namespace.%[1]s.namespace
  topic_type = "persistent"
  topic_name = %[2]q
  partitions = %[3]d
  topic_config {
    message_ttl_seconds = %[4]d
    max_producers       = %[5]d
  }
}
`

func (s *fixture) hcl(r *route) string {
	var text strings.Builder
	fmt.Fprintf(&text, tenantHCL, r.adminURL, s.broker.Token(testbed.Superuser), s.Tenant, s.broker.Cluster)
	for n := range s.Namespaces {
		namespace := filepath.Base(s.Namespace(n))
		fmt.Fprintf(&text, namespaceHCL, namespace, workload.NamespaceTTL, workload.RetentionMinutes, workload.RetentionMiB,
			workload.QuotaBytes, workload.QuotaAction, workload.Role)
		for i := range s.Topics {
			topic := s.Topic(n, i)
			fmt.Fprintf(&text, topicHCL, namespace, filepath.Base(topic), workload.Partitions, s.TTL(topic), workload.MaxProducers)
		}
	}
	return text.String()
}
