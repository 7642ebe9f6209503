package computetest

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
)

func TestSyncPolicies(t *testing.T) {
	b := newBench(t)
	server := b.serve()
	declare := func(fields string) {
		b.source.Declare(codePackage(`fileURL: "` + server.URL + `/content", ` + fields))
	}
	b.source.File("content", "one")
	declare("syncPolicy: Never")
	b.source.Try().Fails("nothing to upload").Wrote()

	declare("description: first")
	b.source.Plan()
	b.source.Apply().Wrote("POST " + packagePath)
	b.source.File("content", "two").Apply().Wrote()
	declare("description: second")
	b.source.Apply().Wrote("PUT " + packagePath + "/metadata")
	b.Holds(packagePath, "one")
	if n := server.downloads.Load(); n != 1 {
		t.Errorf("%d downloads, want only the one for the upload", n)
	}

	declare("description: second, syncPolicy: Always")
	b.source.Try().Wrote("DELETE "+packagePath, "POST "+packagePath)
	if n := server.downloads.Load(); n != 3 {
		t.Errorf("%d downloads, want one more for each time that an apply loads the manifests, and none for the upload", n)
	}
	b.Holds(packagePath, "two")
	b.has(packagePath+"/metadata", "description", `"second"`)
	b.source.Apply().Wrote()
}

func TestTheOperatorsPackageIsLeftAsItIs(t *testing.T) {
	b := newBench(t)
	b.source.File("content", "one").Declare(codePackage("fileURL: content")).Apply()
	const prefix = "pulsarpackages.resource.streamnative.io/"
	b.Hand("PUT", packagePath+"/metadata", fmt.Sprintf(
		`{"description":"d","properties":{"%sfile-checksum":"sha256:%x","%[1]smanaged-by":"pulsar-resources-operator"}}`, prefix, sha256.Sum256([]byte("one"))))

	theirs := codePackage("fileURL: content, syncPolicy: Always, description: d").Operator()
	b.source.Declare(theirs).Apply().Wrote()

	// As with an export, the file is named only after the first apply.
	exported := b.Source("exported").Declare(codePackage(""))
	exported.Apply()
	exported.File("content", "one").Declare(codePackage("fileURL: content")).Apply().Wrote()
}

func TestAPackageWithoutContentIsUploadedAgain(t *testing.T) {
	b := newBench(t)
	// An upload without its file fails after the broker has stored the metadata.
	_, err := b.Admin().Do(t.Context(), adminapi.Request{
		Method: "POST", Path: b.Expand(packagePath), ContentType: "multipart/form-data; boundary=B",
		Body: []byte("--B\r\nContent-Disposition: form-data; name=\"metadata\"\r\nContent-Type: application/json\r\n\r\n{}\r\n--B--\r\n"),
	})
	if err == nil {
		t.Fatal("the broker accepted a package without a file")
	}
	b.Hand("GET", packagePath+"/metadata", "")

	b.source.Declare(codePackage("syncPolicy: Never")).Try().Fails("nothing to upload")
	b.source.File("content", "one").Declare(codePackage("fileURL: content")).Apply()
	b.Holds(packagePath, "one")
}
