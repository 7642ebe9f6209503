# One image holds all five programs. A container picks one with its command, such as /gitpush.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -buildvcs=false \
    -ldflags "-s -w -X github.com/pulsync/pulsync/pkg/internal/base/version.Version=$VERSION" \
    -o /out/ ./functions/...

# It has CA certificates and a user, and neither a shell nor a C library.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/ /
# A number, so that Kubernetes can check runAsNonRoot.
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/pulsync"]
