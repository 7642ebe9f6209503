package main

import (
	"encoding/base64"
	"errors"
	"net"

	"github.com/golang-jwt/jwt/v5"
)

const superuser = "admin"

type ports struct{ Admin, Broker, TLSAdmin, TLSBroker int }

// configValues fill in the broker's configuration templates.
type configValues struct {
	Cluster           string
	Ports             ports
	LoopbackInterface string
	Superuser         string
	TokenKey, Token   string
	Certificates      certificates
	Settings          []string
}

// writeConfig puts everything the broker reads at start into dir.
func writeConfig(dir string, opts *options) (configValues, error) {
	v := configValues{
		Cluster:   opts.cluster,
		Superuser: superuser,
		TokenKey:  base64.StdEncoding.EncodeToString(opts.tokenKey),
		Settings:  opts.settings,
	}
	var err error
	if v.Ports, err = freePorts(); err != nil {
		return v, err
	}
	if v.LoopbackInterface, err = loopbackInterface(); err != nil {
		return v, err
	}
	if v.Certificates, err = writeCertificates(dir); err != nil {
		return v, err
	}
	if v.Token, err = jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.RegisteredClaims{Subject: superuser}).SignedString(opts.tokenKey); err != nil {
		return v, err
	}
	return v, errors.Join(render(dir, "broker.conf", v), render(dir, "worker.yml", v), render(dir, "log4j2.properties", v))
}

func freePorts() (ports, error) {
	var p ports
	for _, port := range []*int{&p.Admin, &p.Broker, &p.TLSAdmin, &p.TLSBroker} {
		listener, err := net.Listen("tcp4", "127.0.0.1:0")
		if err != nil {
			return p, err
		}
		defer listener.Close() // held until all are chosen, so that they differ
		*port = listener.Addr().(*net.TCPAddr).Port
	}
	return p, nil
}

// loopbackInterface returns the name of the loopback interface, because the bookie binds by interface name.
func loopbackInterface() (string, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return "", err
	}
	for _, candidate := range interfaces {
		if candidate.Flags&net.FlagLoopback != 0 {
			return candidate.Name, nil
		}
	}
	return "", errors.New("no loopback interface")
}
