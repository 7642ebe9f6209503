package gitrepo

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// NewSigningKey makes an SSH key of a kind such as ed25519. It returns the private key's file and the public key's line.
func NewSigningKey(dir, kind string) (file, public string, err error) {
	file = filepath.Join(dir, "id_"+kind)
	if output, err := exec.Command("ssh-keygen", "-q", "-t", kind, "-N", "", "-C", "a test key", "-f", file).CombinedOutput(); err != nil {
		return "", "", fmt.Errorf("ssh-keygen, of the OpenSSH client: %w: %s", err, output)
	}
	line, err := os.ReadFile(file + ".pub")
	return file, string(line), err
}
