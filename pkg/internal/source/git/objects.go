package git

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"
)

// maxAuthorPart limits the characters of an author's name, and of the email address.
const maxAuthorPart = 100

func readCommit(objects storer.EncodedObjectStorer, id plumbing.Hash) (*object.Commit, error) {
	commit, err := object.GetCommit(objects, id)
	if err != nil {
		return nil, fmt.Errorf("read commit %s: %w", id, err)
	}
	return commit, nil
}

// describeAuthor returns a short, printable "name <email>". The committer can write anything there, and it appears in events and on terminals.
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

func readObject(encoded plumbing.EncodedObject) ([]byte, error) {
	reader, err := encoded.Reader()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	data := make([]byte, encoded.Size())
	_, err = io.ReadFull(reader, data)
	return data, err
}
