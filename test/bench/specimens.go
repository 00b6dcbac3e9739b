package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/unmoor/unmoor/test/lab/controlplane"
)

//go:embed specimens.yaml
var specimensYAML string

// The marks in specimens.yaml. What replaces one must be as long, since protobuf
// records each string's length.
const (
	nodeMark, instanceMark = "nnnnnn", "i-mmmmmmmmmmmmmmmmm"
	volumeMark, handleMark = "vvvvvv", "vol-wwwwwwwwwwwwwwwww"
	mostNodes              = 999_999 / volumesPerNode
)

var nodeVolumeMarks = [volumesPerNode]string{"vol-ppppppppppppppppp", "vol-qqqqqqqqqqqqqqqqq", "vol-rrrrrrrrrrrrrrrrr", "vol-sssssssssssssssss"}

// specimens are the stored forms of one node's objects, and of one volume's.
type specimens struct {
	node, volume []controlplane.Record
	// uidMarks is each object's UID, with the mark that its name has.
	uidMarks map[string]string
}

// takeSpecimens has the API server store the objects, and removes them again.
func takeSpecimens(ctx context.Context, p *controlplane.Plane) (specimens, error) {
	s := specimens{uidMarks: map[string]string{}}
	client, err := dynamic.NewForConfig(p.Config())
	if err != nil {
		return s, err
	}
	var removals []func() error
	var references []string
	for document := range strings.SplitSeq(specimensYAML, "\n---\n") {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(strings.NewReplacer(references...).Replace(document)), object); err != nil {
			return s, err
		}
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		api := client.Resource(resource).Namespace(object.GetNamespace())
		manager := "kube-controller-manager"
		if object.GetKind() == "Lease" {
			manager = "kubelet"
		}
		created, err := api.Create(ctx, object, metav1.CreateOptions{FieldManager: manager})
		if err == nil && object.Object["status"] != nil {
			created.Object["status"] = object.Object["status"]
			created, err = api.UpdateStatus(ctx, created, metav1.UpdateOptions{FieldManager: "kubelet"})
		}
		if err != nil {
			return s, fmt.Errorf("specimen %s: %w", object.GetName(), err)
		}
		uid := string(created.GetUID())
		references = append(references, "<"+object.GetKind()+">", uid)
		if s.uidMarks[uid] = nodeMark; strings.Contains(object.GetName(), volumeMark) {
			s.uidMarks[uid] = volumeMark
		}
		removals = append(removals, func() error {
			if _, err := api.Patch(ctx, object.GetName(), types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{}); err != nil {
				return err
			}
			return api.Delete(ctx, object.GetName(), *metav1.NewDeleteOptions(0))
		})
	}

	records, err := p.Records(ctx)
	for _, record := range records {
		for uid, mark := range s.uidMarks {
			record.Value = bytes.ReplaceAll(record.Value, []byte(uid), []byte(uid[:len(uid)-len(mark)]+mark))
		}
		if bytes.Contains(record.Key, []byte(nodeMark)) {
			s.node = append(s.node, record)
		} else if bytes.Contains(record.Key, []byte(volumeMark)) {
			s.volume = append(s.volume, record)
		}
	}
	for _, remove := range removals {
		err = errors.Join(err, remove())
	}
	return s, err
}

// copies replaces marks in the records; pairs are as for strings.NewReplacer.
func copies(records []controlplane.Record, pairs ...string) []controlplane.Record {
	records = slices.Clone(records)
	for i, record := range records {
		for pair := range slices.Chunk(pairs, 2) {
			mark, text := []byte(pair[0]), []byte(pair[1])
			record = controlplane.Record{Key: bytes.ReplaceAll(record.Key, mark, text), Value: bytes.ReplaceAll(record.Value, mark, text)}
		}
		records[i] = record
	}
	return records
}
