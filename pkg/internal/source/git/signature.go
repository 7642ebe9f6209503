package git

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/go-git/go-git/v5/plumbing"

	"github.com/pulsync/pulsync/pkg/internal/base/secret"
)

var errBadSignature = errors.New("it has a bad signature, which does not match its content: find out who changed it, and push a signed commit")

func errUnknownKey(key string) error {
	return fmt.Errorf("it is signed by the unknown key %s: add the key to PULSYNC_GIT_SIGNING_KEYS_FILE, or sign with a listed one", key)
}

func errUnusableKey(state, key string) error {
	return fmt.Errorf("it is signed by the %s key %s: sign with another key, or update PULSYNC_GIT_SIGNING_KEYS_FILE", state, key)
}

// signatureError is a head commit that no trusted key has signed.
type signatureError struct {
	revision string
	cause    error
}

func (e signatureError) Error() string {
	return fmt.Sprintf("commit %s is refused: %v", e.revision, e.cause)
}
func (e signatureError) Unwrap() error { return UnusableError{e.cause} }

// RefusedRevision returns the id of the commit, if err says that Fetch refused its signature.
func RefusedRevision(err error) (sha string, ok bool) {
	refused, ok := errors.AsType[signatureError](err)
	return refused.revision, ok
}

func (r *Repository) checkSignature(commit plumbing.EncodedObject) error {
	if r.signingKeysFile == "" {
		return nil
	}
	// Expiry is checked against the local clock, because whoever holds an expired key can put any date in a commit.
	if err := verifyCommit(commit, r.signingKeysFile, time.Now()); err != nil {
		return signatureError{revision: commit.Hash().String(), cause: err}
	}
	return nil
}

func verifyCommit(commit plumbing.EncodedObject, keysFile string, now time.Time) error {
	keys, err := readSigningKeys(keysFile)
	if err != nil {
		return fmt.Errorf("%w: check PULSYNC_GIT_SIGNING_KEYS_FILE", err)
	}
	raw, err := readObject(commit)
	if err != nil {
		return err
	}

	signed, signatures := splitSignatures(raw)
	switch {
	case len(signatures) == 0:
		return errors.New("it is unsigned: push a commit signed by a key in PULSYNC_GIT_SIGNING_KEYS_FILE")
	case len(signatures) > 1:
		return errBadSignature
	case bytes.HasPrefix(signatures[0], []byte("-----BEGIN PGP SIGNATURE-----")):
		return verifyOpenPGP(keys.openPGP, signed, signatures[0], now)
	case bytes.HasPrefix(signatures[0], []byte("-----BEGIN SSH SIGNATURE-----")):
		return verifySSH(keys.ssh, signed, signatures[0], now)
	}
	return errors.New("its signature is neither OpenPGP nor SSH: sign with a key in PULSYNC_GIT_SIGNING_KEYS_FILE")
}

// splitSignatures takes the gpgsig headers out of a raw commit. It works on the raw bytes, because re-encoding a parsed commit could lose some.
func splitSignatures(raw []byte) (signed []byte, signatures [][]byte) {
	inMessage, inSignature := false, false
	for line := range bytes.Lines(raw) {
		inMessage = inMessage || line[0] == '\n'
		start, starts := bytes.CutPrefix(line, []byte("gpgsig "))
		switch {
		case starts && !inMessage:
			signatures, inSignature = append(signatures, bytes.Clone(start)), true
		case inSignature && line[0] == ' ':
			signatures[len(signatures)-1] = append(signatures[len(signatures)-1], line[1:]...)
		default:
			signed, inSignature = append(signed, line...), false
		}
	}
	return signed, signatures
}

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
