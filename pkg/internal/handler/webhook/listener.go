package webhook

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/base/secret"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/forge"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

// listener is one Git source's interest in deliveries.
type listener struct {
	source string
	branch string
	forge  forge.Forge

	inlineSecret secret.Text
	secretFile   string

	inlinePrevious secret.Text
	previousFile   string
}

func newListener(name string, git config.Git) (listener, error) {
	l := listener{source: name, branch: git.Branch, inlineSecret: git.WebhookSecret, secretFile: git.WebhookSecretFile}
	l.inlinePrevious, l.previousFile = git.PreviousWebhookSecret, git.PreviousWebhookSecretFile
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

// verify fails only if no secret matches and one could not be read.
func (l listener) verify(delivery forge.Delivery) (bool, error) {
	current, currentErr := l.secret()
	if currentErr == nil && l.forge.Verify(delivery, current) {
		return true, nil
	}
	previous, previousErr := l.previousSecret()
	if previous != "" && l.forge.Verify(delivery, previous) {
		return true, nil
	}
	return false, errors.Join(currentErr, previousErr)
}

// hints are what a notice means for this source.
func (l listener) hints(notice forge.Notice) []trigger.Hint {
	var hints []trigger.Hint
	id := trigger.SanitizeDeliveryID(notice.ID)
	if slices.Contains(notice.Branches, l.branch) {
		hints = append(hints, trigger.Hint{Source: l.source, Trigger: trigger.Push, Delivery: id})
	}
	if request := notice.PullRequest; request != nil && request.Target == l.branch {
		hints = append(hints, trigger.Hint{Source: l.source, Trigger: trigger.PullRequest, PullRequest: request.Number, Delivery: id})
	}
	return hints
}

// previousSecret is empty when its file is empty or gone, which is how a rotation ends without a restart.
func (l listener) previousSecret() (string, error) {
	if l.previousFile == "" {
		return l.inlinePrevious.Reveal(), nil
	}
	data, err := secret.ReadFile(l.previousFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%w: check PULSYNC_PREVIOUS_WEBHOOK_SECRET_FILE", err)
	}
	return secret.Text(data).Reveal(), nil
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
