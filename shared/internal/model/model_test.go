package model

import (
	"errors"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// plain takes each id as it is spelled, but for those that start with "foreign" or "bad".
type plain struct{ providers.Provider }

func (plain) Traits() providers.Traits {
	return providers.Traits{Name: "cloud", Drivers: []string{"disks"}}
}

func (p plain) ParseProviderID(id string) (providers.MachineID, error) { return p.ParseNodeID(id) }

func (plain) ParseNodeID(id string) (providers.MachineID, error) {
	switch {
	case strings.HasPrefix(id, "foreign"):
		return "", providers.ErrNotMine
	case strings.HasPrefix(id, "bad"):
		return "", errors.New("not an id")
	}
	return providers.MachineID(id), nil
}

func (plain) ParseVolumeHandle(handle string) (providers.DiskID, error) {
	return providers.DiskID(handle), nil
}

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func build(s *state.Snapshot) *Cluster { return Build(s, NewCatalog([]providers.Provider{plain{}})) }

// node has one Node, a, with those ids, and the cloud's machines in those states.
func node(providerID, csiID string, silence time.Duration, states map[providers.MachineID]providers.State) *state.Snapshot {
	meta := metav1.ObjectMeta{Name: "a", UID: "a"}
	cloud := &state.Cloud{Inventory: providers.Inventory{Machines: map[providers.MachineID]providers.Machine{}}}
	for id, power := range states {
		cloud.Machines[id] = providers.Machine{ID: id, State: power}
	}
	lease := &coordinationv1.Lease{ObjectMeta: meta, Spec: coordinationv1.LeaseSpec{RenewTime: &metav1.MicroTime{Time: noon.Add(-time.Hour)}}}
	lease.ManagedFields = []metav1.ManagedFieldsEntry{{Time: &metav1.Time{Time: noon.Add(-silence)}}}
	return &state.Snapshot{
		Time: noon, Clouds: map[string]*state.Cloud{"cloud": cloud}, Leases: []*coordinationv1.Lease{state.TrimLease(lease)},
		Nodes:    []*corev1.Node{{ObjectMeta: meta, Spec: corev1.NodeSpec{ProviderID: providerID}}},
		CSINodes: []*storagev1.CSINode{{ObjectMeta: meta, Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{Name: "disks", NodeID: csiID}}}}},
	}
}

func TestJudge(t *testing.T) {
	type states = map[providers.MachineID]providers.State
	renewedSinceDeath := node("vm", "vm", 5*time.Second, states{"vm": providers.Stopped})
	renewedSinceDeath.SeenDead = map[string]time.Time{"a": noon.Add(-10 * time.Second)}
	for name, test := range map[string]struct {
		snapshot *state.Snapshot
		want     NodeState
	}{
		"renewing, by a clock an hour behind":    {node("vm", "vm", 9*time.Second, states{"vm": providers.Running}), Alive},
		"silent, and running":                    {node("vm", "vm", time.Minute, states{"vm": providers.Running}), Unproven},
		"silent, and unread":                     {node("vm", "vm", time.Minute, nil), Unproven},
		"gone, and renewed lately":               {node("vm", "vm", 12*time.Second, states{"vm": providers.Gone}), Dying},
		"gone, and silent":                       {node("vm", "vm", 14*time.Second, states{"vm": providers.Gone}), Dead},
		"stopped, as in a power cycle":           {node("vm", "vm", 29*time.Second, states{"vm": providers.Stopped}), Dying},
		"stopped for long":                       {node("vm", "vm", 32*time.Second, states{"vm": providers.Stopped}), Dead},
		"renewed since it was seen dead":         {renewedSinceDeath, Contested},
		"two machines, of which one runs":        {node("old", "new", time.Minute, states{"old": providers.Gone, "new": providers.Running}), Contested},
		"two machines, both dead":                {node("old", "new", time.Minute, states{"old": providers.Gone, "new": providers.Stopped}), Dead},
		"two, and the stopped one sets the wait": {node("old", "new", 20*time.Second, states{"old": providers.Gone, "new": providers.Stopped}), Dying},
		"only a CSI id":                          {node("", "vm", time.Minute, states{"vm": providers.Stopped}), Contested},
		"an id that does not parse":              {node("vm", "bad", time.Minute, states{"vm": providers.Gone}), Unidentified},
	} {
		c := build(test.snapshot)
		if got := c.Judge(c.Node("a")); got.State != test.want || (got.Death != nil) != (test.want == Dead) {
			t.Errorf("%s: got %+v, want state %d", name, got, test.want)
		}
	}
}

func TestANodeThatTheProviderLeavesAloneHasNoBadID(t *testing.T) {
	if a := build(node("foreign", "foreign", 0, nil)).Node("a"); len(a.BadIDs) > 0 || a.Machine().Known() {
		t.Errorf("got %+v", a)
	}
}

func TestOneGraphLinksEveryDriversVolumes(t *testing.T) {
	s := node("vm", "vm", 0, nil)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "db", Name: "pg"}, Spec: corev1.PodSpec{NodeName: "a"}}
	s.Pods = []*corev1.Pod{pod}
	for _, driver := range []string{"disks", "ceph"} {
		meta := metav1.ObjectMeta{Name: driver}
		source := corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: "handle"}}
		s.Volumes = append(s.Volumes, &corev1.PersistentVolume{ObjectMeta: meta, Spec: corev1.PersistentVolumeSpec{PersistentVolumeSource: source}})
		s.Attachments = append(s.Attachments, &storagev1.VolumeAttachment{ObjectMeta: meta, Spec: storagev1.VolumeAttachmentSpec{
			Attacher: driver, NodeName: "a", Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &driver},
		}})
		meta.Namespace = "db"
		s.Claims = append(s.Claims, &corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: corev1.PersistentVolumeClaimSpec{VolumeName: driver}})
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: driver},
		}})
	}
	c := build(s)
	linked, a := c.Pod("db", "pg"), c.Node("a")
	for _, storage := range c.Storage().ByPod[linked] {
		if storage.PV == nil || storage.Claim == nil || storage.AttachmentOn("a") == nil || len(storage.Pods) != 1 || (storage.Volume != nil) != (storage.Driver() == "disks") {
			t.Errorf("got %+v", storage)
		}
	}
	if len(c.Storage().ByPod[linked]) != 2 || len(linked.Volumes) != 1 || len(a.Attachments) != 1 || len(a.OtherAttachments) != 1 {
		t.Errorf("got %+v on %+v", linked, a)
	}
}
