package policy

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// incompleteError is what a kind's exists gives for an object that the broker has left half made or half deleted.
// Such an object counts as existing wherever it is not declared, so that its deletion is finished.
type incompleteError struct {
	// state says what is wrong with the object.
	state string
	// remedy is what a person must do if it is declared. Without one, creating it again completes it.
	remedy string
}

func (e incompleteError) Error() string { return e.state + "; " + e.remedy }

// IsIncomplete reports whether an object is known to be unusable, as opposed to not having been read.
func IsIncomplete(err error) bool { return errors.As(err, new(incompleteError)) }

func halfDeleted(id resource.ID, command string) error {
	return incompleteError{
		state:  id.String() + " is half deleted",
		remedy: fmt.Sprintf("finish that with `pulsar-admin %s %s`, and apply again", command, id.Name),
	}
}

func halfDeletedNamespace(of resource.ID) error {
	return halfDeleted(resource.ID{Kind: resource.Namespace, Name: of.Namespace()}, "namespaces delete")
}

// presentInNamespace is adminapi.Present for a topic or subscription. In a half-deleted namespace the broker
// answers 404 for them all, and creates none, so a declared one must fail rather than look missing.
func presentInNamespace(t Target, err error) (bool, error) {
	if t.Declared != nil && isInHalfDeletedNamespace(err) {
		return false, halfDeletedNamespace(t.ID)
	}
	return adminapi.Present(err)
}

func isInHalfDeletedNamespace(err error) bool {
	return adminapi.IsAbsent(err) && strings.Contains(err.Error(), "Namespace is deleted")
}
