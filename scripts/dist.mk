# docs/install/binary.md describes the packages and these settings.
DIST ?= dist
PLATFORMS ?= $(shell go env GOHOSTOS)/$(shell go env GOHOSTARCH)
LAMBDA_ARCH ?= arm64
# A file holds one image, and a registry one for each kind of node.
dist: IMAGE_ARCHS ?= $(shell go env GOHOSTARCH)
push: IMAGE_ARCHS ?= amd64 arm64

# The nearest tag, or else the commit. Outside git, nothing tells.
commit = $(shell git describe --always --dirty --exclude '*' 2>/dev/null)
VERSION ?= $(or $(shell git describe --tags --dirty --match 'v[0-9]*' 2>/dev/null),v0.0.0-$(if $(commit),g$(commit),unknown))

.PHONY: dist push modules release-tools

dist: dist-gcf
	@scripts/tools.sh helm $(if $(RELEASE_URL),release)
	go run ./scripts/dist -version '$(VERSION)' -image-archs '$(IMAGE_ARCHS)' -platforms '$(PLATFORMS)' -lambda-arch '$(LAMBDA_ARCH)' \
		-image '$(IMAGE)' -downloads '$(RELEASE_URL)' pack '$(DIST)'

push:
	$(if $(IMAGE),,$(error name your registry, as in: make push IMAGE=registry.example.com/unmoor))
	@go run ./scripts/dist -version '$(VERSION)' -image-archs '$(IMAGE_ARCHS)' push '$(IMAGE)'

# The test of `go install` is offline, and reads more go.mod files than a build does.
test: modules
modules:
	@go mod download

test: release-tools
release-tools:
	@scripts/tools.sh release
