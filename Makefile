BUILD = CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$(VERSION:v%=%)"

.PHONY: build
build:
	$(BUILD) -o bin/amkernel ./cmd/amkernel

include .ci/release.mk
