package helm_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/unmoor/unmoor/test/lab/tools"
)

// Values for --set.
const (
	image    = "image=registry.example.com/unmoor:v1"
	hetzner  = image + ",hetzner.enabled=true"
	function = "mode=rbac,rbac.subjects[0].kind=Group,rbac.subjects[0].name=unmoor"
	ownNATS  = "mode=nats,nats.url=nats://nats.example.com"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tool runs helm or kubectl, which see no cluster but the kubeconfig's.
func tool(t *testing.T, kubeconfig, name string, args ...string) ([]byte, error) {
	t.Helper()
	program, err := tools.Path(name)
	must(t, err)
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env, cmd.Stderr = []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + kubeconfig}, &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w\n%s%s", name, strings.Join(args, " "), err, out, &stderr)
	}
	return out, nil
}

func template(t *testing.T, release, values string) ([]byte, error) {
	t.Helper()
	return tool(t, os.DevNull, "helm", "template", release, ".", "--namespace=ops", "--set="+values)
}

type manifest []unstructured.Unstructured

func render(t *testing.T, values ...string) manifest {
	t.Helper()
	return renderAs(t, "unmoor", values...)
}

func renderAs(t *testing.T, release string, values ...string) (all manifest) {
	t.Helper()
	out, err := template(t, release, strings.Join(values, ","))
	must(t, err)
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(out)); ; {
		var object unstructured.Unstructured
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			t.Fatalf("%v in:\n%s", err, out)
		}
		all = append(all, object)
	}
}

// ofKind fails on a field that the type lacks.
func ofKind[T any](t *testing.T, m manifest, kind string) (all []T) {
	t.Helper()
	for _, object := range m {
		if object.GetKind() == kind {
			var typed T
			must(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, &typed, true))
			all = append(all, typed)
		}
	}
	return all
}
