package config

import (
	"crypto/x509"
	"fmt"

	"github.com/pulsync/pulsync/pkg/internal/base/disk"
)

// RootsWith is the system's roots and a PEM bundle's certificates, and reports whether the bundle has any.
func RootsWith(bundle []byte) (roots *x509.CertPool, found bool) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	return roots, roots.AppendCertsFromPEM(bundle)
}

// GitRoots adds a Git host's CA file to the system's roots. It returns nil for the system's roots alone.
func GitRoots(caFile string) (*x509.CertPool, error) {
	if caFile == "" {
		return nil, nil
	}
	bundle, err := disk.Read(caFile)
	if err != nil {
		return nil, fmt.Errorf("%w: check PULSYNC_GIT_CA_FILE", err)
	}
	roots, found := RootsWith(bundle)
	if !found {
		return nil, fmt.Errorf("%s holds no PEM certificate: check PULSYNC_GIT_CA_FILE", caFile)
	}
	return roots, nil
}
