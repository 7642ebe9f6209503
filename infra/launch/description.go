package main

import (
	"encoding/json"
	"fmt"
	"os"
)

// description tells clients how to reach a broker. testbed.Broker is a copy, because this package cannot import pkg/internal
// and any shared place would be public API. A test in testbed checks that the two agree.
type description struct {
	Cluster        string `json:"cluster"`
	Version        string `json:"version"`
	AdminURL       string `json:"adminURL"`
	BrokerURL      string `json:"brokerURL"`
	TLSAdminURL    string `json:"tlsAdminURL"`
	TLSBrokerURL   string `json:"tlsBrokerURL"`
	CAFile         string `json:"caFile"`
	ClientCertFile string `json:"clientCertFile"`
	ClientKeyFile  string `json:"clientKeyFile"`
	TokenKey       string `json:"tokenKey"`
	LibDir         string `json:"libDir"`
}

func describe(in installation, config configValues) description {
	loopback := func(scheme string, port int) string { return fmt.Sprintf("%s://127.0.0.1:%d", scheme, port) }
	return description{
		Cluster:        config.Cluster,
		Version:        in.version,
		AdminURL:       loopback("http", config.Ports.Admin),
		BrokerURL:      loopback("pulsar", config.Ports.Broker),
		TLSAdminURL:    loopback("https", config.Ports.TLSAdmin),
		TLSBrokerURL:   loopback("pulsar+ssl", config.Ports.TLSBroker),
		CAFile:         config.Certificates.CAFile,
		ClientCertFile: config.Certificates.Client.CertFile,
		ClientKeyFile:  config.Certificates.Client.KeyFile,
		TokenKey:       config.TokenKey,
		LibDir:         in.libDir,
	}
}

func (d description) json() string {
	encoded, _ := json.Marshal(d) // strings always encode
	return string(encoded)
}

// environment returns the NAME=value pairs through which tests find this
// broker and start more.
func (d description) environment() ([]string, error) {
	launcher, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return []string{"PULSYNC_TEST_BROKER=" + d.json(), "PULSYNC_TEST_LAUNCH=" + launcher}, nil
}
