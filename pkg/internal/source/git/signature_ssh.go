package git

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

// gitNamespace keeps a signature made for another purpose from passing as a commit's.
const gitNamespace = "git"

// principals is the first field of an allowed_signers line.
var principals = regexp.MustCompile(`^("[^"]*"|\S+)\s+`)

// sshSigner is one line of authorized_keys or allowed_signers. A zero time means no limit.
type sshSigner struct {
	key                     ssh.PublicKey
	signsCommits            bool
	validAfter, validBefore time.Time
}

func parseSSHSigner(line string) (sshSigner, error) {
	key, _, options, _, err := ssh.ParseAuthorizedKey([]byte(line))
	if err != nil {
		key, _, options, _, err = ssh.ParseAuthorizedKey([]byte(principals.ReplaceAllString(line, "")))
	}
	// A known_hosts marker, such as @revoked, would otherwise be read as a principal.
	if err != nil || line[0] == '@' {
		return sshSigner{}, errors.New("not an SSH public key, an allowed_signers line or an armoured OpenPGP public key")
	}
	if _, isCertificate := key.(*ssh.Certificate); isCertificate {
		return sshSigner{}, errNoCertificates
	}
	signer := sshSigner{key: key, signsCommits: true}
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		value = strings.Trim(value, `"`)
		switch strings.ToLower(name) {
		case "cert-authority":
			err = errNoCertificates
		case "namespaces":
			signer.signsCommits = allowsGitNamespace(value)
		case "valid-after":
			signer.validAfter, err = parseSSHTime(value)
		case "valid-before", "expiry-time":
			signer.validBefore, err = parseSSHTime(value)
		}
		if err != nil {
			return sshSigner{}, err
		}
	}
	return signer, nil
}

var errNoCertificates = errors.New("SSH certificates are not supported, so list the signers' own keys")

func allowsGitNamespace(patterns string) (allowed bool) {
	for pattern := range strings.SplitSeq(patterns, ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		matches, _ := path.Match(pattern, gitNamespace) // a malformed pattern matches nothing
		if matches && negated {
			return false
		}
		allowed = allowed || matches
	}
	return allowed
}

func parseSSHTime(text string) (time.Time, error) {
	zone := time.Local
	digits, isUTC := strings.CutSuffix(text, "Z")
	if isUTC {
		zone = time.UTC
	}
	for _, layout := range []string{"20060102", "200601021504", "20060102150405"} {
		if parsed, err := time.ParseInLocation(layout, digits, zone); err == nil {
			return parsed, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time like 20270131 or 202701311200Z", text)
}

func verifySSH(signers []sshSigner, signed, armoured []byte, now time.Time) error {
	signature, err := sshsig.Unarmor(armoured)
	if err != nil {
		return errBadSignature
	}
	id := ssh.FingerprintSHA256(signature.PublicKey)
	result := errUnknownKey(id)
	for _, signer := range signers {
		switch {
		case !signer.signsCommits || ssh.FingerprintSHA256(signer.key) != id:
		case sshsig.Verify(bytes.NewReader(signed), signature, signer.key, signature.HashAlgorithm, gitNamespace) != nil:
			return errBadSignature
		case now.Before(signer.validAfter):
			result = errUnusableKey("not yet valid", id)
		case !signer.validBefore.IsZero() && now.After(signer.validBefore):
			result = errUnusableKey("expired", id)
		default:
			return nil
		}
	}
	return result
}
