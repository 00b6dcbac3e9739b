package files

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// collection gathers the objects of all files, so that their order does not matter.
type collection struct {
	objects map[report.Object]metav1.Object
	newest  time.Time
	saved   []*state.Snapshot
	// lenient passes over documents that are no Kubernetes objects, as a folder may hold.
	lenient bool
}

func newCollection() *collection { return &collection{objects: map[report.Object]metav1.Object{}} }

// add takes one object as JSON. An item of a list such as PodList need not state its kind.
func (c *collection) add(object []byte, listKind string) error {
	var head struct {
		metav1.TypeMeta
		Metadata struct{ Name string }
		Items    []json.RawMessage
	}
	if bytes.Equal(object, []byte("null")) {
		return nil
	}
	_ = json.Unmarshal(object, &head) // a field of another type is left empty
	head.Kind = cmp.Or(head.Kind, strings.TrimSuffix(listKind, "List"))
	read, known := readers[head.GroupVersionKind().GroupKind().String()]
	switch {
	case head.Kind == snapshotKind && strings.HasPrefix(head.APIVersion, snapshotGroup):
		snapshot, err := decodeSnapshot(object, head.APIVersion)
		c.saved = append(c.saved, snapshot)
		return err
	case head.Kind == "List" && len(head.Items) > 0:
		return errors.New("a List is inside a List; give each as a document of its own")
	case head.Kind == "" && c.lenient:
		return nil
	case head.Kind == "" && object[0] == '{':
		return errors.New("this object has no kind; save all of the output of `kubectl get ... -o yaml`")
	case head.Kind == "":
		return errors.New("this is plain text, not a Kubernetes object in YAML or JSON")
	case !known && head.APIVersion == "" && readers[head.Kind+".storage.k8s.io"] != nil:
		read = readers[head.Kind+".storage.k8s.io"]
	case !known:
		return nil
	}
	if err := read(c, object); err != nil {
		if wrong, is := errors.AsType[*json.UnmarshalTypeError](err); is {
			err = fmt.Errorf("%s holds a value of type %s, where Kubernetes has %s", wrong.Field, wrong.Value, wrong.Type.Kind())
		}
		return fmt.Errorf("%s: %w", strings.TrimSpace(head.Kind+" "+head.Metadata.Name), err)
	}
	return nil
}

func (c *collection) saw(times ...time.Time) {
	c.newest = slices.MaxFunc(append(times, c.newest), time.Time.Compare)
}

// keep takes the later of two copies of an object.
func (c *collection) keep(object metav1.Object) {
	key := report.Object{Kind: fmt.Sprintf("%T", object), Namespace: object.GetNamespace(), Name: object.GetName()}
	if earlier := c.objects[key]; earlier != nil {
		a, b := object.GetResourceVersion(), earlier.GetResourceVersion()
		if cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b), cmp.Compare(fmt.Sprint(object), fmt.Sprint(earlier))) <= 0 {
			return
		}
	}
	c.objects[key] = object
}

func (c *collection) snapshot() (*state.Snapshot, error) {
	switch {
	case len(c.saved) == 1 && len(c.objects) == 0:
		return c.saved[0], nil
	case len(c.saved) > 0:
		return nil, errors.New("a snapshot is of one moment, and cannot be joined with another or with other objects; give it alone")
	}
	s := &state.Snapshot{Time: c.newest, Survey: true, FromFiles: true, Partial: map[string]bool{}}
	for kind := range readers {
		kind, _, _ = strings.Cut(kind, ".")
		s.Partial[kind] = true
	}
	for _, key := range slices.SortedFunc(maps.Keys(c.objects), func(a, b report.Object) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	}) {
		file(s, c.objects[key])
	}
	if len(s.Nodes)+len(s.Pods)+len(s.Claims)+len(s.Volumes)+len(s.Attachments) == 0 {
		return nil, errors.New("found no Node, PersistentVolumeClaim, PersistentVolume or VolumeAttachment, and no Pod that uses one")
	}
	dropCurrentLeases(s)
	return s, nil
}
