package policy

import (
	"bytes"
	"context"
	"mime/multipart"
	"net/textproto"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
)

type formPart struct {
	name, file, contentType string
	content                 []byte
}

func jsonFormPart(name string, document record) formPart {
	return formPart{name: name, contentType: "application/json", content: encode(document)}
}

func sendForm(ctx context.Context, client adminapi.Client, method, path string, parts ...formPart) error {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for _, part := range parts {
		header := textproto.MIMEHeader{"Content-Disposition": {`form-data; name="` + part.name + `"`}}
		if part.file != "" {
			header.Set("Content-Disposition", multipart.FileContentDisposition(part.name, part.file))
			part.contentType = "application/octet-stream"
		}
		if part.contentType != "" {
			header.Set("Content-Type", part.contentType)
		}
		// Writes to a buffer do not fail.
		writer, _ := form.CreatePart(header)
		_, _ = writer.Write(part.content)
	}
	_ = form.Close()
	_, err := client.Do(ctx, adminapi.Request{Method: method, Path: path, Body: body.Bytes(), ContentType: form.FormDataContentType(), PermanentTexts: []string{notEnabled}})
	return err
}
