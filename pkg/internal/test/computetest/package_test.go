package computetest

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
)

func TestSyncPolicies(t *testing.T) {
	f := newFixture(t)
	server := f.serve()
	declare := func(fields string) {
		f.source.Declare(codePackage(`fileURL: "` + server.URL + `/content", ` + fields))
	}
	f.source.File("content", "one")
	declare("syncPolicy: Never")
	f.source.TryApply().Fails("nothing to upload").Wrote()

	declare("description: first")
	f.source.Plan()
	f.source.Apply().Wrote("POST " + packagePath)
	f.source.File("content", "two").Apply().Wrote()
	declare("description: second")
	f.source.Apply().Wrote("PUT " + packagePath + "/metadata")
	f.WantReply(packagePath, "one")
	if n := server.downloads.Load(); n != 1 {
		t.Errorf("%d downloads, want only the one for the upload", n)
	}

	declare("description: second, syncPolicy: Always")
	f.source.TryApply().Wrote("DELETE "+packagePath, "POST "+packagePath)
	if n := server.downloads.Load(); n != 3 {
		t.Errorf("%d downloads, want one more for each time that an apply loads the manifests, and none for the upload", n)
	}
	f.WantReply(packagePath, "two")
	f.wantField(packagePath+"/metadata", "description", `"second"`)
	f.source.Apply().Wrote()
}

func TestTheOperatorsPackageIsLeftAsItIs(t *testing.T) {
	f := newFixture(t)
	f.source.File("content", "one").Declare(codePackage("fileURL: content")).Apply()
	const prefix = "pulsarpackages.resource.streamnative.io/"
	f.ByHand("PUT", packagePath+"/metadata", fmt.Sprintf(
		`{"description":"d","properties":{"%sfile-checksum":"sha256:%x","%[1]smanaged-by":"pulsar-resources-operator"}}`, prefix, sha256.Sum256([]byte("one"))))

	operators := codePackage("fileURL: content, syncPolicy: Always, description: d").Operator()
	f.source.Declare(operators).Apply().Wrote()

	// As with an export, the file is named only after the first apply.
	exported := f.Source("exported").Declare(codePackage(""))
	exported.Apply()
	exported.File("content", "one").Declare(codePackage("fileURL: content")).Apply().Wrote()
}

func TestAPackageWithoutContentIsUploadedAgain(t *testing.T) {
	f := newFixture(t)
	// An upload without its file fails after the broker has stored the metadata.
	_, err := f.Admin().Do(t.Context(), adminapi.Request{
		Method: "POST", Path: f.Expand(packagePath), ContentType: "multipart/form-data; boundary=B",
		Body: []byte("--B\r\nContent-Disposition: form-data; name=\"metadata\"\r\nContent-Type: application/json\r\n\r\n{}\r\n--B--\r\n"),
	})
	if err == nil {
		t.Fatal("the broker accepted a package without a file")
	}
	f.ByHand("GET", packagePath+"/metadata", "")

	f.source.Declare(codePackage("syncPolicy: Never")).TryApply().Fails("nothing to upload")
	f.source.File("content", "one").Declare(codePackage("fileURL: content")).Apply()
	f.WantReply(packagePath, "one")
}
