package incidents

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/kubernetes/scheme"
	k8stesting "k8s.io/client-go/testing"
	"sigs.k8s.io/yaml"

	"github.com/unmoor/unmoor/internal/command/cli"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared"
	"github.com/unmoor/unmoor/shared/report"
)

func forbid(client *fake.Clientset, verb, resource string) {
	client.PrependReactor(verb, resource, func(action k8stesting.Action) (bool, runtime.Object, error) {
		return true, nil, apierrors.NewForbidden(action.GetResource().GroupResource(), "", errors.New("no role allows it"))
	})
}

func (w *world) engine() (*shared.Engine, *fake.Clientset) {
	client := fake.NewSimpleClientset(w.objects...)
	return shared.New(shared.Config{Kube: client, Providers: []providers.Provider{w.front.Provider()}}), client
}

// snapshot is what `unmoor snapshot` gives a user who may not list those resources.
func (w *world) snapshot(forbidden ...string) []byte {
	w.t.Helper()
	engine, client := w.engine()
	for _, resource := range forbidden {
		forbid(client, "list", resource)
	}
	snapshot, err := engine.Observe(w.t.Context(), "", func(string) {})
	must(w.t, err)
	for _, action := range client.Actions() {
		if verb := action.GetVerb(); verb != "get" && verb != "list" {
			w.t.Errorf("a diagnosis wrote: %v", action)
		}
	}
	var file bytes.Buffer
	must(w.t, snapshot.Save(&file))
	loaded, err := engine.Load([]string{"-"}, bytes.NewReader(file.Bytes()))
	must(w.t, err)
	live, liveErr := snapshot.Diagnose(report.Object{})
	saved, savedErr := loaded.Diagnose(report.Object{})
	if diff := cmp.Diff(live, saved); diff != "" || liveErr != nil || savedErr != nil {
		w.t.Errorf("the saved snapshot differs from the live one (%v, %v):\n%s", liveErr, savedErr, diff)
	}
	return file.Bytes()
}

// withoutLeases is what people save: few think of the Leases.
func (w *world) withoutLeases() []runtime.Object {
	return slices.DeleteFunc(slices.Clone(w.objects), func(object runtime.Object) bool {
		_, is := object.(*coordinationv1.Lease)
		return is
	})
}

func asYAML(t *testing.T, objects ...runtime.Object) []byte {
	t.Helper()
	for _, object := range objects {
		kinds, _, err := scheme.Scheme.ObjectKinds(object)
		must(t, err)
		object.GetObjectKind().SetGroupVersionKind(kinds[0])
	}
	list, err := yaml.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": objects})
	must(t, err)
	return list
}

type printed struct {
	report.Report
	text, errors string
	exit         int
}

// run has no kubeconfig, so whatever works in it has read only stdin.
func (w *world) run(stdin []byte, args ...string) printed {
	w.t.Helper()
	w.t.Setenv("KUBECONFIG", w.t.TempDir()+"/none")
	calls := len(w.model.Calls())
	var out, errOut strings.Builder
	exit := cli.Main(args, bytes.NewReader(stdin), &out, &errOut, w.front.Provider())
	if len(w.model.Calls()) > calls {
		w.t.Errorf("%v called the cloud", args)
	}
	return printed{text: out.String(), errors: errOut.String(), exit: exit}
}

func (w *world) diagnose(file []byte, args ...string) printed {
	w.t.Helper()
	args = append([]string{"diagnose", "-f", "-"}, args...)
	got := w.run(file, args...)
	if got.exit == 1 {
		w.t.Fatalf("%v: %s", args, got.errors)
	}
	must(w.t, json.Unmarshal([]byte(w.run(file, append(args, "-o", "json")...).text), &got.Report))
	got.mustFit(w.t)
	for _, f := range got.Findings {
		if f.Summary == "" || len(f.Evidence) == 0 || f.Remedy == "" {
			w.t.Errorf("%s lacks a summary, evidence or a remedy:\n%s", f.Code, got.text)
		}
	}
	return got
}

func (p printed) mustSay(t *testing.T, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(p.text+p.errors), " "), phrase) {
			t.Errorf("no %q in:\n%s%s", phrase, p.text, p.errors)
		}
	}
}

// mustFit allows only a command's single argument to pass 80 columns, since it cannot be broken.
func (p printed) mustFit(t *testing.T) {
	t.Helper()
	for line := range strings.SplitSeq(p.text, "\n") {
		if utf8.RuneCountInString(line) > 80 && len(strings.Fields(strings.TrimSuffix(line, `\`))) > 1 {
			t.Errorf("wider than 80 columns: %s", line)
		}
	}
}
