package git

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
)

var (
	errUnsigned     = errors.New("it is unsigned: push a commit signed by a key in PULSYNC_GIT_SIGNING_KEYS_FILE")
	errBadSignature = errors.New("it has a bad signature, which does not match its content: find out who changed it, and push a signed commit")
)

func errUnknownKey(key string) error {
	return fmt.Errorf("it is signed by the unknown key %s: add the key to PULSYNC_GIT_SIGNING_KEYS_FILE, or sign with a listed one", key)
}

func errUnusableKey(state, key string) error {
	return fmt.Errorf("it is signed by the %s key %s: sign with another key, or update PULSYNC_GIT_SIGNING_KEYS_FILE", state, key)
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
		return errUnsigned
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
