package export

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

func TestAFileThatWouldBeTooLargeToReadIsSplit(t *testing.T) {
	want := []File{{"t/ns.yaml", "a\n---\nb\n"}, {"t/ns@2.yaml", "longer than the limit\n"}, {"t/ns@3.yaml", "c\n"}}
	if diff := cmp.Diff(want, split("t/ns.yaml", []string{"a\n", "b\n", "longer than the limit\n", "c\n"}, 8)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestATenantsFolderNeverHasTheNameOfAnothersFile(t *testing.T) {
	if got := fileOf(resource.ID{Kind: resource.Namespace, Name: "a.yaml/ns"}); got != "a%2Eyaml/ns.yaml" {
		t.Errorf("got %s", got)
	}
}
