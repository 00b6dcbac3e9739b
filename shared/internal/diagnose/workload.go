package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/shared/internal/diagnose/catalogue"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// workloads covers StatefulSets that cannot create their pods, and judges by
// its template a StatefulSet or Deployment none of whose pods were seen.
func (d *diagnosis) workloads() {
	hasPods, lastCreated := map[report.Object]bool{}, map[report.Object]time.Time{}
	for _, pod := range d.Pods {
		owner := findings.WorkloadOf(pod)
		if hasPods[owner] = true; pod.CreationTimestamp.After(lastCreated[owner]) {
			lastCreated[owner] = pod.CreationTimestamp.Time
		}
	}
	for _, set := range d.Snapshot.StatefulSets {
		object, want := findings.Object("StatefulSet", set), replicas(set.Spec.Replicas)
		if set.Status.Replicas < want && d.cannotCreate(set, lastCreated[object]) || hasPods[object] || set.Status.ReadyReplicas >= want {
			continue
		}
		// On a live cluster a new StatefulSet has its pods within a moment.
		if s := d.templateOf(object, &set.Spec.Template, set.Spec.VolumeClaimTemplates); d.Snapshot.FromFiles && !d.apply(manifestRules, s) && want > 1 {
			d.replicasShareAClaim(s, want)
		}
	}
	for _, deployment := range d.Snapshot.Deployments {
		object, want := findings.Object("Deployment", deployment), replicas(deployment.Spec.Replicas)
		if well := deployment.Status.Replicas > 0 && deployment.Status.UnavailableReplicas == 0; well || want == 0 || hasPods[object] || !d.Snapshot.FromFiles {
			continue
		}
		s := d.templateOf(object, &deployment.Spec.Template, nil)
		if len(s.storage) == 0 || d.apply(manifestRules, s) || want > 1 && d.replicasShareAClaim(s, want) {
			continue
		}
		if _, certain := neverStopsFirst(deployment); certain && d.movableDisk(s) != nil {
			d.rolloutDeadlock(object, report.Warning).Shows(fmt.Sprintf("its template uses claim %s, which one node at a time can have", d.movableDisk(s).ClaimName))
		}
	}
}

func replicas(count *int32) int32 { return *cmp.Or(count, new(int32(1))) }

// cannotCreate passes over the failures from before the newest pod, which are over.
func (d *diagnosis) cannotCreate(set *appsv1.StatefulSet, lastCreated time.Time) bool {
	s := &stuck{object: findings.Object("StatefulSet", set), stage: catalogue.Create, since: set.CreationTimestamp.Time, podDown: true}
	s.messages = those(d.messagesOf(s.stage, nil, d.eventsOf(s.object, set.UID)), func(m message) bool { return !m.at.Before(lastCreated) })
	if len(s.messages) == 0 {
		return false
	}
	return d.specificMessage(s) || d.blame(s, cause{
		code: report.VolumeMisconfigured, evidence: s.quotes(),
		what:   "the API server refuses its pod or its claim (" + gist(s.messages[0].text) + ")",
		remedy: "Correct what the message names. To change volumeClaimTemplates, delete the StatefulSet with --cascade=orphan, which keeps its pods and claims, and create it again.",
	})
}

// templateOf makes up the first pod of a workload, and that pod's claims.
func (d *diagnosis) templateOf(object report.Object, template *corev1.PodTemplateSpec, claims []corev1.PersistentVolumeClaim) *stuck {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: object.Namespace, Name: object.Name + "-0"}, Spec: template.Spec}
	s := &stuck{object: object, pod: &model.Pod{Pod: pod}, stage: catalogue.Use, manifest: true}
	for _, name := range state.ClaimNames(pod) {
		if st := d.Storage().ByClaim[types.NamespacedName{Namespace: pod.Namespace, Name: name}]; st != nil && !d.named[findings.ClaimObject(st)] && !slices.Contains(s.storage, st) {
			s.storage = append(s.storage, st)
		}
	}
	for i := range claims {
		name := types.NamespacedName{Namespace: pod.Namespace, Name: claims[i].Name + "-" + pod.Name}
		// Where the claim itself was seen, its own state counts.
		if d.Storage().ByClaim[name] == nil {
			claim := claims[i].DeepCopy()
			claim.Namespace, claim.Name = name.Namespace, name.Name
			s.storage = append(s.storage, &model.Storage{ClaimName: name, Claim: claim, PVName: claim.Spec.VolumeName})
		}
	}
	return s
}

// movableDisk returns a claim that the workload's pods share and that they could want on two nodes, or nil.
func (d *diagnosis) movableDisk(s *stuck) *model.Storage {
	spec := s.pod.Spec
	if spec.NodeName != "" || spec.NodeSelector[corev1.LabelHostname] != "" || spec.Affinity != nil && spec.Affinity.PodAffinity != nil {
		return nil
	}
	for _, st := range s.storage {
		if namesClaim(s.pod, st.ClaimName.Name) && st.OneNodeOnly() && (st.PV == nil || pinnedTo(st.PV) == "" && st.PV.Spec.HostPath == nil) {
			return st
		}
	}
	return nil
}

func (d *diagnosis) replicasShareAClaim(s *stuck, count int32) bool {
	st := d.movableDisk(s)
	return st != nil && d.blame(s, cause{
		code:     report.VolumeInUseElsewhere,
		what:     fmt.Sprintf("its %d replicas share claim %s, which one node at a time can have, so those on other nodes never start", count, st.ClaimName),
		remedy:   "Give each replica its own claim with a StatefulSet's volumeClaimTemplates, use ReadWriteMany storage, or run one replica.",
		evidence: []string{"the template names the claim, whose access mode is not ReadWriteMany"},
	})
}

func (d *diagnosis) templateFitsNowhere(s *stuck) bool {
	if s.pod == nil {
		return false
	}
	m := d.misfitOf(s)
	if !m.Lasting {
		return false
	}
	s.stage = catalogue.Schedule
	return d.blame(s, cause{
		code: report.PodUnschedulable, what: m.Cause, remedy: m.Remedy,
		evidence: []string{m.Evidence, "this goes by its template, and the " + text.Count(len(d.Snapshot.Nodes), "node") + " in the files"},
	})
}
