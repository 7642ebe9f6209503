package git

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"

	"github.com/pulsync/pulsync/pkg/internal/base/secret"
)

const (
	openPGPBegin = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
	openPGPEnd   = "-----END PGP PUBLIC KEY BLOCK-----"
)

type signingKeys struct {
	openPGP openpgp.EntityList
	ssh     []sshSigner
}

// readSigningKeys fails on any line that it does not understand, because that might be a revocation. Its errors quote no line, because the file might be
// a private key.
func readSigningKeys(file string) (*signingKeys, error) {
	text, err := secret.ReadFile(file)
	if err != nil {
		return nil, err
	}
	lines := strings.Split(string(text), "\n")
	for i := range lines {
		lines[i] = strings.TrimSpace(lines[i])
	}

	keys := &signingKeys{}
	for i := 0; i < len(lines); i++ {
		switch line := lines[i]; {
		case line == "" || line[0] == '#':
		case line == openPGPBegin:
			length := slices.Index(lines[i:], openPGPEnd) + 1
			if length == 0 || slices.Contains(lines[i+1:i+length], openPGPBegin) {
				return nil, fmt.Errorf("%s:%d: the OpenPGP key has no END line", file, i+1)
			}
			entities, err := openpgp.ReadArmoredKeyRing(strings.NewReader(strings.Join(lines[i:i+length], "\n")))
			if err != nil {
				return nil, fmt.Errorf("%s:%d: %w", file, i+1, err)
			}
			keys.openPGP = append(keys.openPGP, entities...)
			i += length - 1
		default:
			signer, err := parseSSHSigner(line)
			if err != nil {
				return nil, fmt.Errorf("%s:%d: %w", file, i+1, err)
			}
			keys.ssh = append(keys.ssh, signer)
		}
	}
	if len(keys.openPGP)+len(keys.ssh) == 0 {
		return nil, fmt.Errorf("%s lists no key", file)
	}
	return keys, nil
}
