package notify

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/unmoor/unmoor/internal/marks"
	"github.com/unmoor/unmoor/shared/report"
)

const (
	leaseName = marks.LeasePrefix + "notified"
	// toldPrefix starts the name of one annotation for each finding that is open and told.
	toldPrefix = "unmoor/told-"
)

// key is the same for as long as a finding stands and gets no worse.
func key(finding report.Finding) string {
	subject := finding.Objects[0].String()
	if finding.Code == report.BrakeEngaged {
		subject = "" // each look starts from another of the nodes
	}
	sum := sha256.Sum256(fmt.Appendln(nil, finding.Code, subject, finding.Severity, finding.Has(report.Failed)))
	return fmt.Sprintf("%s%x", toldPrefix, sum[:8])
}

// memory is a Lease's annotations, so that it outlives a function's invocation.
type memory struct {
	leases coordination.LeaseInterface
	dryRun bool
	// lease is as last recalled, or nil.
	lease *coordinationv1.Lease
	// unsaved is what could not, or must not, be written there.
	unsaved map[string]bool
}

func newMemory(config Config) *memory {
	return &memory{leases: config.Kube.CoordinationV1().Leases(marks.Namespace), dryRun: config.DryRun, unsaved: map[string]bool{}}
}

func (m *memory) saved() map[string]bool {
	saved := map[string]bool{}
	if m.lease != nil {
		for name := range m.lease.Annotations {
			if strings.HasPrefix(name, toldPrefix) {
				saved[name] = true
			}
		}
	}
	return saved
}

// recall returns what it knows even with an error.
func (m *memory) recall(ctx context.Context) (map[string]bool, error) {
	lease, err := m.leases.Get(ctx, leaseName, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		m.lease, err = nil, nil
	case err != nil:
		err = fmt.Errorf("cannot read what was sent before: %w", err)
	default:
		m.lease = lease
	}
	told := m.saved()
	maps.Copy(told, m.unsaved)
	return told, err
}

// keep adds the open findings, and forgets the others if they are all there are.
func (m *memory) keep(ctx context.Context, open map[string]bool, all bool) error {
	saved, changes := m.saved(), map[string]*string{}
	if all {
		clear(m.unsaved)
	}
	for name := range open {
		if !saved[name] {
			changes[name], m.unsaved[name] = new("true"), true
		}
	}
	for name := range saved {
		if all && !open[name] {
			changes[name] = nil
		}
	}
	if m.dryRun || len(changes) == 0 {
		return nil
	}
	if err := m.write(ctx, changes); err != nil {
		return fmt.Errorf("cannot note what was sent in Lease %s/%s, so it may be sent again: %w", marks.Namespace, leaseName, err)
	}
	maps.DeleteFunc(m.unsaved, func(name string, _ bool) bool { return open[name] })
	return nil
}

func (m *memory) write(ctx context.Context, changes map[string]*string) error {
	lease := m.lease
	if lease == nil {
		var err error
		if lease, err = m.leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: leaseName}}, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"uid": lease.UID, "annotations": changes}})
	if err == nil {
		_, err = m.leases.Patch(ctx, leaseName, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}
