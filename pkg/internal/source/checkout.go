package source

// Checkout describes the repository of a Git work tree.
type Checkout struct {
	// URLs are those of the remotes, origin's first, and then the repository's own folder. They may hold credentials.
	URLs []string
	// Commit is the one that is checked out, if any.
	Commit string
	// HasCommit reports whether the repository stores a commit.
	HasCommit func(id string) bool
}
