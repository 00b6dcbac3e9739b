package history

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/unmoor/unmoor/internal/app/annotations"
	"github.com/unmoor/unmoor/internal/app/news"
	"github.com/unmoor/unmoor/internal/base/wellknown"
)

const (
	leaseName = wellknown.LeasePrefix + "history"
	// annotation holds a JSON list of incidents, gzipped, in base64. A form that an
	// older release could not read gets another name, and leaves this one as it is.
	// The name is outside "unmoor/", which snapshots keep.
	annotation = "history.unmoor/v1"

	// Each pass lists unmoor's Leases, so this one must stay small.
	mostIncidents, mostStored = 100, 64 << 10
	mostUnpacked              = 16 << 20
)

// Read returns the incidents, oldest first.
func Read(ctx context.Context, kube kubernetes.Interface) ([]*Incident, error) {
	stored, err := annotations.Lease{Kube: kube, Name: leaseName}.Read(ctx)
	if err != nil {
		return nil, err
	}
	return decode(stored[annotation])
}

// Record adds the news, and writes only if that changes something. It replaces a history that is damaged.
func Record(ctx context.Context, kube kubernetes.Interface, n news.News, now time.Time) error {
	return annotations.Lease{Kube: kube, Name: leaseName}.Update(ctx, func(stored map[string]string) annotations.Changes {
		incidents, _ := decode(stored[annotation])
		before := marshal(incidents)
		if incidents = fold(incidents, n, now); bytes.Equal(before, marshal(incidents)) {
			return nil
		}
		incidents = drop(incidents, len(incidents)-mostIncidents)
		value := encode(incidents)
		for len(value) > mostStored {
			incidents = drop(incidents, 1+len(incidents)/10)
			value = encode(incidents)
		}
		return annotations.Changes{annotation: &value}
	})
}

// drop removes the oldest that have ended, and an open one only if all are.
func drop(incidents []*Incident, count int) []*Incident {
	for range count {
		oldest := max(slices.IndexFunc(incidents, func(i *Incident) bool { return !i.Open() }), 0)
		incidents = slices.Delete(incidents, oldest, oldest+1)
	}
	return incidents
}

func marshal(incidents []*Incident) []byte {
	data, _ := json.Marshal(incidents) // The types hold nothing that JSON lacks.
	return data
}

func encode(incidents []*Incident) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(marshal(incidents)) // A buffer takes all.
	_ = writer.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}

func decode(value string) (incidents []*Incident, err error) {
	if value == "" {
		return nil, nil
	}
	reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(value)))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(reader, mostUnpacked)).Decode(&incidents)
	}
	if err != nil {
		return nil, fmt.Errorf("the history in the Lease %s/%s is damaged, and the next incident will replace it: %w", wellknown.Namespace, leaseName, err)
	}
	return slices.DeleteFunc(incidents, func(i *Incident) bool { return i == nil }), nil
}
