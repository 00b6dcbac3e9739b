package observe

import (
	"context"
	"errors"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// Survey reads what a sweep reads, in the same order, but goes on past a resource
// that is forbidden. A user whose rights end at a namespace gets that one's pods and claims.
func (o Observer) Survey(ctx context.Context, namespace string, progress func(string)) (*state.Snapshot, error) {
	s := &state.Snapshot{Survey: true}
	var failure error
	var tally state.SchedulingTally
	try := func(kind string, reads ...read) {
		for _, read := range reads {
			if failure != nil {
				return
			}
			progress("reading " + kind + "s")
			err := read(ctx)
			if !apierrors.IsForbidden(err) {
				failure = err
				return
			}
			s.Missed(kind, err)
		}
	}
	try("VolumeAttachment", list(&s.Attachments, o.Kube.Attachments(), state.TrimAttachment))
	var pods, claims, sets []read
	for _, within := range slices.Compact([]string{metav1.NamespaceAll, namespace}) {
		pods = append(pods, list(&s.Pods, o.Kube.Pods(within), state.Tallying(&tally, state.TrimPod)))
		claims = append(claims, list(&s.Claims, o.Kube.Claims(within), state.TrimClaim))
		sets = append(sets, list(&s.StatefulSets, o.Kube.StatefulSets(within), state.TrimStatefulSet))
	}
	try("Pod", pods...)
	try("PersistentVolumeClaim", claims...)
	try("PersistentVolume", list(&s.Volumes, o.Kube.Volumes(), state.TrimVolume))
	try("DetachClaim", list(&s.OwnLeases, o.Kube.OwnLeases(), trimOwnLease))
	try("Node", list(&s.Nodes, o.Kube.Nodes(), state.Tallying(&tally, state.TrimNode)))
	try("CSINode", list(&s.CSINodes, o.Kube.CSINodes(), state.TrimCSINode))
	try("Lease", func(ctx context.Context) error {
		return errors.Join(o.date(s)(ctx), list(&s.Leases, o.Kube.NodeLeases(), state.TrimLease)(ctx))
	})
	if !s.Partial["Pod"] {
		try("Pod", func(ctx context.Context) error { return o.otherPods(ctx, s) })
	}
	try("StatefulSet", sets...)
	try("ConfigMap", func(ctx context.Context) (err error) {
		s.Settings, err = o.Kube.Settings(ctx)
		return err
	})
	if failure == nil && s.Partial["Pod"] && s.Partial["VolumeAttachment"] && len(s.Pods)+len(s.Claims)+len(s.Volumes) == 0 {
		failure = errors.New(s.Unread["Pod"] + "; if your rights end at one namespace, name it with -n")
	}
	s.Scheduling = tally.Sum()
	return s, failure
}

// SurveyCloud is Cloud, and also looks for disks that the driver made and no volume names.
func (o Observer) SurveyCloud(ctx context.Context, c *model.Cluster, name string) *state.Cloud {
	cloud := o.Cloud(ctx, c, name)
	// A tag can hold anything, and the result may be saved.
	for id, machine := range cloud.Machines {
		machine.Tags = maps.Clone(machine.Tags)
		maps.DeleteFunc(machine.Tags, func(key, _ string) bool {
			_, wanted := c.Snapshot.Policy.ClusterTags[key]
			return !wanted
		})
		cloud.Machines[id] = machine
	}
	if cloud.Error != "" || c.Snapshot.Partial["PersistentVolume"] {
		return cloud
	}
	made, err := o.Clouds[name].Read(ctx, providers.Query{DriverDisks: true, Near: slices.Collect(maps.Keys(cloud.Machines))})
	if err != nil {
		cloud.UnnamedError = err.Error()
	}
	for _, id := range slices.Sorted(maps.Keys(made.Disks)) {
		if _, named := cloud.Disks[id]; !named {
			cloud.Unnamed = append(cloud.Unnamed, made.Disks[id])
		}
	}
	return cloud
}
