package config

import (
	"crypto/x509"
	"fmt"

	"github.com/pulsync/pulsync/pkg/internal/base/disk"
)

// RootsWith returns the system's root certificates plus those in a PEM bundle, and reports whether the bundle had any.
func RootsWith(bundle []byte) (roots *x509.CertPool, found bool) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	return roots, roots.AppendCertsFromPEM(bundle)
}

// GitRoots returns the system's root certificates plus those in a Git host's CA file. Without a file it returns nil, which selects the system's.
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
