package controlplane

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
)

// StorageFormat is how the API server encodes built-in objects for etcd.
var StorageFormat = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)

// Record is an object as the API server keeps it in etcd.
type Record struct {
	Key   []byte `json:"key"`
	Value []byte `json:"value"`
}

// recordsAtOnce keeps a transaction of large Nodes within etcd's 1.5 MiB.
const recordsAtOnce = 64

// Records returns all that the API server has stored.
func (p *Plane) Records(ctx context.Context) ([]Record, error) {
	var answer struct {
		Records []Record `json:"kvs"`
	}
	err := p.callEtcd(ctx, "range", map[string][]byte{"key": []byte("/registry/"), "range_end": []byte("/registry0")}, &answer)
	return answer.Records, err
}

// Store writes to etcd directly, which fills a large cluster in seconds where
// the API takes many minutes. The records share revisions, so a watch that breaks
// meanwhile misses some: stop the API server around a large load.
func (p *Plane) Store(ctx context.Context, records []Record) error {
	for chunk := range slices.Chunk(records, recordsAtOnce) {
		var puts []map[string]Record
		for _, record := range chunk {
			puts = append(puts, map[string]Record{"requestPut": record})
		}
		if err := p.callEtcd(ctx, "txn", map[string]any{"success": puts}, new(struct{})); err != nil {
			return err
		}
	}
	return nil
}

// Rewrite edits the object under a key, such as /registry/minions/NAME, in etcd.
// That reaches what the API keeps for itself: creation times and those of
// managedFields. Watches see one ordinary update. A missing object stays missing.
func (p *Plane) Rewrite(ctx context.Context, key string, edit func(runtime.Object)) error {
	for {
		var stored struct {
			Records []struct {
				Record
				Revision string `json:"mod_revision"`
			} `json:"kvs"`
		}
		if err := p.callEtcd(ctx, "range", map[string][]byte{"key": []byte(key)}, &stored); err != nil || len(stored.Records) == 0 {
			return err
		}
		record := stored.Records[0]
		object, err := runtime.Decode(StorageFormat, record.Value)
		if err != nil {
			return err
		}
		edit(object)
		if record.Value, err = runtime.Encode(StorageFormat, object); err != nil {
			return err
		}
		var answer struct{ Succeeded bool }
		if err := p.callEtcd(ctx, "txn", map[string]any{
			"compare": []map[string]any{{"key": record.Key, "target": "MOD", "result": "EQUAL", "mod_revision": record.Revision}},
			"success": []map[string]Record{{"requestPut": record.Record}},
		}, &answer); err != nil || answer.Succeeded {
			return err
		}
	}
}

func (p *Plane) callEtcd(ctx context.Context, method string, question, answer any) error {
	body, err := json.Marshal(question)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, fmt.Sprintf("http://127.0.0.1:%d/v3/kv/%s", p.etcdPort, method), bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("etcd refused a %s: %s", method, body)
	}
	return json.Unmarshal(body, answer)
}
