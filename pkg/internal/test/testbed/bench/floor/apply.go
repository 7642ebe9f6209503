package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/workload"
)

// document is the part of a namespace's policies that the workload declares.
type document struct {
	Retention retention        `json:"retention_policies"`
	TTL       int              `json:"message_ttl_in_seconds"`
	Quotas    map[string]quota `json:"backlog_quota_map"`
	Auth      struct {
		Grants map[string][]string `json:"namespace_auth"`
	} `json:"auth_policies"`
}

type retention struct {
	Minutes int `json:"retentionTimeInMinutes"`
	MiB     int `json:"retentionSizeInMB"`
}

type quota struct {
	Bytes  int64  `json:"limitSize"`
	Action string `json:"policy"`
}

func declared() document {
	d := document{
		Retention: retention{workload.RetentionMinutes, workload.RetentionMiB}, TTL: workload.NamespaceTTL,
		Quotas: map[string]quota{"destination_storage": {workload.QuotaBytes, workload.QuotaAction}},
	}
	d.Auth.Grants = map[string][]string{workload.Role: {"consume", "produce"}}
	return d
}

// apply sends one write for the tenant, one for each namespace, and three for each topic.
func (f floor) apply() error {
	if err := f.write(http.MethodPut, "tenants/"+f.Tenant, fmt.Sprintf(`{"allowedClusters":[%q]}`, f.cluster)); err != nil {
		return err
	}
	body, err := json.Marshal(struct {
		document
		Clusters []string `json:"replication_clusters"`
	}{declared(), []string{f.cluster}})
	if err != nil {
		return err
	}
	pool := newPool()
	for i := range f.Namespaces {
		pool.Go(func() error { return f.write(http.MethodPut, "namespaces/"+f.Namespace(i), string(body)) })
	}
	if err := pool.Wait(); err != nil {
		return err
	}
	f.eachTopic(func(topic string) { pool.Go(func() error { return f.createTopic(topic) }) })
	return pool.Wait()
}

func (f floor) createTopic(topic string) error {
	path := "persistent/" + topic
	if err := f.write(http.MethodPut, path+"/partitions", strconv.Itoa(workload.Partitions)); err != nil {
		return err
	}
	if err := f.write(http.MethodPost, path+"/messageTTL?messageTTL="+strconv.Itoa(f.TTL(topic)), ""); err != nil {
		return err
	}
	return f.write(http.MethodPost, path+"/maxProducers", strconv.Itoa(workload.MaxProducers))
}
