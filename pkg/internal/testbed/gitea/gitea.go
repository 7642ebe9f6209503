// Package gitea runs a real Gitea on loopback for tests.
package gitea

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// patience allows for a busy machine.
const patience = 2 * time.Minute

// reaperScript is told the server's process group, and waits for its stdin to
// close, which happens however the test binary ends. Then it kills the group and deletes the data.
const reaperScript = `read -r group && { read -r _; kill -s KILL -- "-$group"; }; rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }`

// Queues in memory deliver hooks at once. The default ones poll, and take seconds.
const settings = `RUN_USER = %[1]s
RUN_MODE = prod
WORK_PATH = %[2]s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[3]d
ROOT_URL = http://127.0.0.1:%[3]d/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[queue]
TYPE = channel
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
`

// Server is a Gitea with no users yet.
type Server struct {
	// URL is like http://127.0.0.1:41234.
	URL string

	account  account
	dir      string
	reaper   *exec.Cmd
	lifeline io.WriteCloser
	// ended is closed when the server has ended, and nil until it starts.
	ended chan struct{}
}

// Start returns once Gitea answers.
func Start() (*Server, error) {
	program, err := findProgram()
	if err != nil {
		return nil, err
	}
	s := &Server{}
	if s.account, err = chooseAccount(); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp(s.account.tempDir(), "pulsync-gitea-"); err != nil {
		return nil, err
	}
	if err = s.startReaper(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.dir))
	}
	if err = s.install(program); err == nil {
		err = s.serve()
	}
	if err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

// Stop ends the server and deletes its data.
func (s *Server) Stop() {
	s.lifeline.Close()
	_ = s.reaper.Wait() // nothing more can be done about what it leaves
	if s.ended != nil {
		<-s.ended
	}
}

// Log is the end of what the server has printed.
func (s *Server) Log() string {
	log, _ := os.ReadFile(s.path("gitea.log")) // it only decorates a failure
	return string(log[max(len(log)-20000, 0):])
}

func (s *Server) path(name string) string { return filepath.Join(s.dir, name) }

func findProgram() (string, error) {
	if program, err := exec.LookPath("gitea"); err == nil {
		return program, nil
	}
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("go env GOMOD: %w", err)
	}
	program, err := exec.LookPath(filepath.Join(filepath.Dir(string(module)), ".cache", "gitea", "bin", "gitea"))
	if err != nil {
		return "", errors.New("gitea is not on PATH or in .cache; run make gitea")
	}
	return program, nil
}

func (s *Server) startReaper() (err error) {
	s.reaper = exec.Command("/bin/sh", "-c", reaperScript, "reaper", s.dir)
	// In a group of its own, it outlives a Ctrl-C.
	s.reaper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if s.lifeline, err = s.reaper.StdinPipe(); err != nil {
		return err
	}
	return s.reaper.Start()
}

func (s *Server) install(program string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	s.URL = "http://" + listener.Addr().String()
	ini := fmt.Sprintf(settings, s.account.name, s.dir, listener.Addr().(*net.TCPAddr).Port)
	return errors.Join(
		s.account.provide(program, s.path("gitea")),
		os.WriteFile(s.path("app.ini"), []byte(ini), 0o600),
		s.account.own(s.dir, s.path("app.ini")),
	)
}

func (s *Server) command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.path("gitea"), append([]string{"--config", s.path("app.ini")}, args...)...)
	cmd.Dir = s.dir
	cmd.Env = []string{"HOME=" + s.dir, "TMPDIR=" + s.dir, "USER=" + s.account.name, "PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: s.account.credential}
	return cmd
}

func (s *Server) serve() error {
	log, err := os.Create(s.path("gitea.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	web := s.command("web")
	web.Stdout, web.Stderr = log, log
	if err := web.Start(); err != nil {
		return err
	}
	s.ended = make(chan struct{})
	go func() {
		_ = web.Wait() // the outcome is in web.ProcessState
		close(s.ended)
	}()
	if _, err := fmt.Fprintln(s.lifeline, web.Process.Pid); err != nil {
		return errors.Join(err, web.Process.Kill())
	}

	for deadline := time.After(patience); !s.healthy(); {
		select {
		case <-s.ended:
			return fmt.Errorf("gitea ended (%s) after printing:\n%s", web.ProcessState, s.Log())
		case <-deadline:
			return fmt.Errorf("gitea does not answer after %s, and printed:\n%s", patience, s.Log())
		case <-time.After(100 * time.Millisecond):
		}
	}
	return nil
}

func (s *Server) healthy() bool {
	reply, err := client.Get(s.URL + "/api/healthz")
	if err != nil {
		return false
	}
	reply.Body.Close()
	return reply.StatusCode == http.StatusOK
}

// NewUser makes an ordinary user, with a token that may do all that they may.
func (s *Server) NewUser(name string) (*User, error) {
	output, err := s.command("admin", "user", "create", "--username", name, "--email", name+"@example.com",
		"--random-password", "--must-change-password=false", "--access-token", "--access-token-scopes", "all").CombinedOutput()
	_, after, _ := bytes.Cut(output, []byte("Access token was successfully created..."))
	words := strings.Fields(string(after))
	if err != nil || len(words) == 0 {
		return nil, errors.Join(err, fmt.Errorf("gitea made no token for %s, and printed:\n%s", name, output))
	}
	return &User{Name: name, Token: words[0], server: s}, nil
}
