package git

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"
)

// maxAuthorPart bounds the characters of a name, and of an address.
const maxAuthorPart = 100

func readCommit(objects storer.EncodedObjectStorer, id plumbing.Hash) (*object.Commit, error) {
	commit, err := object.GetCommit(objects, id)
	if err != nil {
		return nil, fmt.Errorf("read commit %s: %w", id, err)
	}
	return commit, nil
}

// describeAuthor is short and printable, since anyone can state anything and it reaches events and terminals.
func describeAuthor(author object.Signature) string {
	clean := func(part string) string {
		return strings.Map(func(r rune) rune {
			if unicode.IsGraphic(r) {
				return r
			}
			return -1
		}, fmt.Sprintf("%.*s", maxAuthorPart, part))
	}
	name, email := clean(author.Name), clean(author.Email)
	if email == "" {
		return name
	}
	return strings.TrimSpace(name + " <" + email + ">")
}
