package forge

import "cmp"

// gitea is also Forgejo.
type gitea struct{}

func giteaHeader(delivery Delivery, name string) string {
	return cmp.Or(delivery.Header.Get("X-Forgejo-"+name), delivery.Header.Get("X-Gitea-"+name))
}

// Verify checks the JSON that Parse reads: of a form, Gitea signs only that.
func (gitea) Verify(delivery Delivery, secret string) bool {
	signature := giteaHeader(delivery, "Signature")
	if signature == "" {
		return false
	}
	payload, err := delivery.payload()
	return err == nil && validHMAC(signature, secret, payload)
}

func (gitea) Parse(delivery Delivery) (notice Notice, err error) {
	notice.ID = giteaHeader(delivery, "Delivery")
	switch giteaHeader(delivery, "Event") {
	case "push":
		err = readPush(delivery, &notice)
	case "pull_request":
		err = readGitHubPullRequest(delivery, &notice)
	case "":
		err = missingHeader("X-Gitea-Event")
	}
	return notice, err
}

// readPush reads a push of one ref, whose new hash is zeros if it was deleted.
func readPush(delivery Delivery, notice *Notice) error {
	var push struct{ Ref, After string }
	if err := delivery.decode(&push); err != nil {
		return err
	}
	return notice.addRef(push.Ref, isZeroHash(push.After))
}

func (gitea) implied(r remote, _ string) address {
	base, repository := r.split()
	return address{base + "/api/v1", repository}
}

func (gitea) open(a *api, at address) repository {
	a.scopes = "the scopes write:repository, write:issue and read:user, and write access to the repository"
	return githubRepository{api: a, path: "/repos/" + escapePath(at.repository), descriptionLimit: 255}
}
