package gitea

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// account is the system user that runs Gitea. Gitea refuses to run as root, so root uses "nobody".
type account struct {
	name string
	// credential is nil for the current user.
	credential *syscall.Credential
}

func chooseAccount() (account, error) {
	if os.Geteuid() != 0 {
		current, err := user.Current()
		if err != nil {
			return account{}, err
		}
		return account{name: current.Username}, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return account{}, fmt.Errorf("gitea cannot run as root: %w", err)
	}
	uid, uidErr := strconv.Atoi(nobody.Uid)
	gid, gidErr := strconv.Atoi(nobody.Gid)
	return account{name: nobody.Username, credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, errors.Join(uidErr, gidErr)
}

// tempDir is TMPDIR, unless the account cannot reach it.
func (a account) tempDir() string {
	dir, err := filepath.EvalSymlinks(os.TempDir())
	if err != nil || a.credential == nil {
		return os.TempDir()
	}
	for step := dir; step != filepath.Dir(step); step = filepath.Dir(step) {
		if info, err := os.Stat(step); err != nil || info.Mode()&0o001 == 0 {
			return "/tmp"
		}
	}
	return dir
}

// installProgram puts a program where the account can run it. The original may be in a folder that only root can read.
func (a account) installProgram(program, target string) error {
	if a.credential == nil {
		return os.Symlink(program, target)
	}
	content, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(target, content, 0o600), os.Chmod(target, 0o755))
}

func (a account) chown(paths ...string) (err error) {
	if a.credential == nil {
		return nil
	}
	for _, path := range paths {
		err = errors.Join(err, os.Chown(path, int(a.credential.Uid), int(a.credential.Gid)))
	}
	return err
}
