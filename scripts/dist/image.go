package main

import (
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// image has no base, so there is nothing to download.
func (r *release) image(p platform) (v1.Image, error) {
	binary, err := r.build("unmoor", p)
	if err != nil {
		return nil, err
	}
	licence, err := os.ReadFile("LICENSE")
	if err != nil {
		return nil, err
	}
	var files bytes.Buffer
	err = writeTarGz(&files, document("LICENSE", licence),
		directory("bin"), program("bin/unmoor", binary),
		directory("etc"), directory("etc/ssl"), directory("etc/ssl/certs"), document("etc/ssl/certs/ca-certificates.crt", rootCertificates()))
	if err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files.Bytes())), nil })
	if err != nil {
		return nil, err
	}
	configured, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: p.os, Architecture: p.arch, Created: v1.Time{Time: modified}, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/bin/unmoor"},
			Env:        []string{"PATH=/bin"},
			// The kubelet can tell only of a number that it is not root.
			User: "65532:65532",
			Labels: map[string]string{
				"org.opencontainers.image.source":   "https://github.com/unmoor/unmoor",
				"org.opencontainers.image.version":  r.version,
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(configured, layer)
}

// rootCertificates are Mozilla's, at the version in go.mod. A file cannot say
// that a root is trusted only in part, so those are left out.
func rootCertificates() []byte {
	var all []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			all = append(all, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return all
}

func (r *release) packImage(out *folder, p platform) error {
	image, err := r.image(p)
	if err != nil {
		return err
	}
	tag, err := name.NewTag("unmoor:" + r.version)
	if err != nil {
		return err
	}
	return out.write("unmoor-image-"+p.arch+".tar", func(w io.Writer) error { return tarball.Write(tag, image, w) })
}

// push prints the reference with its digest, so that a chart that is given it
// rolls its pods even if the tag is the same.
func (r *release) push(repository string) error {
	tag, err := r.destination(repository)
	if err != nil {
		return err
	}
	if len(r.images) == 0 {
		return errors.New("IMAGE_ARCHS is empty, so there is nothing to push")
	}
	// Asked first, since the build can take minutes.
	if err := remote.CheckPushPermission(tag, authn.DefaultKeychain, http.DefaultTransport); err != nil {
		return fmt.Errorf("cannot push to %s: %w; check IMAGE, and log in with docker login or podman login", tag.Context(), err)
	}
	index := mutate.IndexMediaType(empty.Index, types.DockerManifestList)
	for _, p := range r.images {
		image, err := r.image(p)
		if err != nil {
			return err
		}
		runsOn := v1.Descriptor{Platform: &v1.Platform{OS: p.os, Architecture: p.arch}}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: runsOn})
	}
	if err := remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return fmt.Errorf("push %s: %w", tag, err)
	}
	digest, err := index.Digest()
	if err == nil {
		_, err = fmt.Printf("%s@%s\n", tag.Name(), digest)
	}
	return err
}

// destination never guesses a registry: a slip would publish the image there.
func (r *release) destination(repository string) (name.Tag, error) {
	tag, err := name.NewTag(repository, name.WithDefaultRegistry(""), name.WithDefaultTag(r.version))
	if err != nil || tag.RegistryStr() == "" || strings.Contains(repository, "://") {
		return tag, fmt.Errorf("IMAGE is %q, and must be REGISTRY/NAME or REGISTRY/NAME:TAG, such as registry.example.com/unmoor", repository)
	}
	return tag, nil
}
