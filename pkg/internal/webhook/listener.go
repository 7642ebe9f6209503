package webhook

import (
	"errors"
	"fmt"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/forge"
	"github.com/pulsync/pulsync/pkg/internal/secret"
)

// listener is one Git source's interest in deliveries.
type listener struct {
	source string
	branch string
	forge  forge.Forge

	inlineSecret secret.Text
	secretFile   string
}

func newListener(name string, git config.Git) (listener, error) {
	l := listener{source: name, branch: git.Branch, inlineSecret: git.WebhookSecret, secretFile: git.WebhookSecretFile}
	if l.branch == "" {
		return listener{}, errors.New("no branch: set PULSYNC_GIT_BRANCH")
	}
	var err error
	if l.forge, err = forge.Named(git.Forge); err != nil {
		return listener{}, err
	}
	if _, err := l.secret(); err != nil {
		return listener{}, err
	}
	return l, nil
}

// secret is looked up for each delivery, so that a rotated file takes effect.
func (l listener) secret() (string, error) {
	value, err := secret.Resolve(l.inlineSecret, l.secretFile)
	if err != nil {
		return "", fmt.Errorf("%w: check PULSYNC_WEBHOOK_SECRET_FILE", err)
	}
	if value == "" {
		return "", errors.New("no webhook secret: set PULSYNC_WEBHOOK_SECRET, and the same value in the forge's webhook")
	}
	return value, nil
}
