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

	"github.com/unmoor/unmoor/internal/base/documents"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// collection gathers the objects of all files, so that their order does not matter.
type collection struct {
	objects map[report.Object]metav1.Object
	newest  time.Time
	saved   []*state.Snapshot
	tally   state.SchedulingTally
	// needed counts the objects, whole or broken, of kinds that the rules read.
	needed int
}

var (
	errNoKind       = errors.New("this object has no kind; save all of the output of `kubectl get ... -o yaml`")
	errPlainText    = errors.New("this is plain text, not a Kubernetes object in YAML or JSON")
	errNothingFound = errors.New("found no Node, PersistentVolumeClaim, PersistentVolume or VolumeAttachment, and no Pod that uses one")
)

func newCollection() *collection { return &collection{objects: map[report.Object]metav1.Object{}} }

// add takes one object as JSON. An item of a list such as PodList need not state its type.
// It returns a line for each field that had to be left out.
func (c *collection) add(object []byte, list documents.Type) (leftOut []string, err error) {
	var head struct {
		metav1.TypeMeta
		Metadata struct{ Name string }
		Items    []struct{}
	}
	if bytes.Equal(object, []byte("null")) {
		return nil, nil
	}
	_ = json.Unmarshal(object, &head) // a field of another type is left empty
	if head.Kind == "" {
		head.APIVersion, head.Kind = cmp.Or(head.APIVersion, list.APIVersion), strings.TrimSuffix(list.Kind, "List")
	}
	read := readerOf(head.TypeMeta)
	switch {
	case head.Kind == snapshotKind && strings.HasPrefix(head.APIVersion, snapshotGroup):
		return nil, c.addSnapshot(object, head.APIVersion)
	case head.Kind == "List" && len(head.Items) > 0:
		return nil, errors.New("a List is inside a List; give each as a document of its own")
	case head.Kind == "" && object[0] == '{':
		return nil, errNoKind
	case head.Kind == "":
		return nil, errPlainText
	case read == nil:
		return nil, nil
	}
	c.needed++
	if err = checkItems(object, maxItems); err == nil {
		if err = read(c, object); err != nil {
			leftOut, err = c.readWithoutBadFields(read, object, err)
		}
	}
	name := strings.TrimSpace(head.Kind + " " + head.Metadata.Name)
	for i, field := range leftOut {
		leftOut[i] = name + ": " + field
	}
	return leftOut, about(name, err)
}

// readerOf returns nil for a kind that no rule reads. Without an apiVersion, the kind is taken to be Kubernetes' own.
func readerOf(object metav1.TypeMeta) readFunc {
	read := readers[object.GroupVersionKind().GroupKind().String()]
	if read == nil && object.APIVersion == "" {
		return readers[object.Kind+".storage.k8s.io"]
	}
	return read
}

func (c *collection) addSnapshot(object []byte, version string) error {
	c.needed++
	if err := checkItems(object, maxItems+len(object)/snapshotBytesPerItem); err != nil {
		return fmt.Errorf("the snapshot is damaged: %w", err)
	}
	snapshot, err := decodeSnapshot(object, version)
	if err == nil {
		c.saved = append(c.saved, snapshot)
	}
	return err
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
	if len(s.Nodes)+len(s.Pods)+len(s.Claims)+len(s.Volumes)+len(s.Attachments)+len(s.StatefulSets)+len(s.Deployments) == 0 {
		return nil, errNothingFound
	}
	s.Scheduling = c.tally.Sum()
	dropCurrentLeases(s)
	return s, nil
}
