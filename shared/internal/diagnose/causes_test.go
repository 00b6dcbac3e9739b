package diagnose

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/shared/internal/diagnose/catalogue"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// trouble is a fault, and the healthy state that is most like it.
type trouble struct {
	name string
	// both is what the two have in common, and healthy what only the twin has.
	both, broken, healthy func(*world)
	code                  report.Code
	// says is in the finding, and never is not.
	says, never string
	// liveOnly marks a cause that saved files cannot show, and filesOnly one that only they have.
	liveOnly, filesOnly bool
}

func (c trouble) run(t *testing.T, files bool) {
	build := func(change func(*world)) []report.Finding {
		w := newWorld()
		for _, each := range []func(*world){c.both, change} {
			if each != nil {
				each(w)
			}
		}
		if files {
			w.asFiles()
		}
		return w.explain()
	}
	got := build(c.broken)
	if all := describe(got...); len(got) != 1 || got[0].Code != c.code || got[0].Severity == report.Info || len(got[0].Evidence) == 0 || got[0].Remedy == "" ||
		!strings.Contains(all, c.says) || c.never != "" && strings.Contains(all, c.never) {
		t.Errorf("want one %s that says %q, got:\n%s", c.code, c.says, all)
	}
	if twin := those(build(c.healthy), func(f report.Finding) bool { return f.Severity != report.Info }); len(twin) > 0 {
		t.Errorf("the healthy twin gives:\n%s", describe(twin...))
	}
}

func runAll(t *testing.T, all []trouble) {
	for _, c := range all {
		if !c.filesOnly {
			t.Run(c.name, func(t *testing.T) { c.run(t, false) })
		}
		if !c.liveOnly {
			t.Run(c.name+", in files", func(t *testing.T) { c.run(t, true) })
		}
	}
}

func firstConsumer(w *world) {
	w.class.VolumeBindingMode = new(storagev1.VolumeBindingWaitForFirstConsumer)
}

func TestClaims(t *testing.T) {
	podless := func(w *world) {
		w.unbound()
		remove(&w.Pods, w.pg.pod)
		firstConsumer(w)
	}
	static := func(change func(*world)) func(*world) {
		return func(w *world) { w.static(); change(w) }
	}
	runAll(t, []trouble{
		{name: "deleted under a StatefulSet's pod", code: report.ClaimMissing, says: "kubectl delete pod/pg-0", broken: func(w *world) {
			w.unschedulable(`persistentvolumeclaim "data-pg-0" not found.`)
			w.Claims, w.Volumes = nil, nil
		}},
		{name: "being deleted", code: report.ClaimMissing, says: `"Retain"`, broken: func(w *world) {
			w.unschedulable(`persistentvolumeclaim "data-pg-0" is being deleted.`)
			w.deleted(w.pg.claim, stuckFor, claimProtection)
			w.pg.pv.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimDelete
		}},
		{name: "lost", code: report.ClaimMissing, says: "is Lost", broken: func(w *world) {
			w.unschedulable("2 node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s).")
			w.Volumes, w.pg.claim.Status.Phase = nil, corev1.ClaimLost
		}},
		{name: "a misspelt class, with no pod", both: podless, code: report.ClaimCannotBind, says: "StorageClass fats does not exist", broken: func(w *world) {
			w.pg.claim.Spec.StorageClassName = new("fats")
		}},
		{name: "no default class", both: podless, code: report.ClaimCannotBind, says: "no default", broken: func(w *world) { w.pg.claim.Spec.StorageClassName = nil }},
		{name: "an empty class", both: podless, code: report.ClaimCannotBind, says: "turns provisioning off", broken: func(w *world) { w.pg.claim.Spec.StorageClassName = new("") }},
		{name: "no static volume", code: report.ClaimCannotBind, says: "has no provisioner", broken: static(func(w *world) { w.Volumes = nil })},
		{name: "a static volume is too small", code: report.ClaimCannotBind, says: "it has 5Gi", broken: static(func(w *world) { w.pg.pv.Spec.Capacity = size("5Gi") })},
		{name: "a static volume lacks the mode", code: report.ClaimCannotBind, says: "ReadWriteMany", broken: static(func(w *world) { w.pg.claim.Spec.AccessModes = modes(corev1.ReadWriteMany) })},
		{name: "a static volume is Block", code: report.ClaimCannotBind, says: "volumeMode", broken: static(func(w *world) { w.pg.pv.Spec.VolumeMode = new(corev1.PersistentVolumeBlock) })},
		{name: "a static volume has another class", code: report.ClaimCannotBind, says: "pv-pg would do", broken: static(func(w *world) { w.pg.pv.Spec.StorageClassName = "manual" })},
		{name: "a static volume lacks a label", code: report.ClaimCannotBind, says: "tier=gold", broken: static(func(w *world) {
			w.pg.claim.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"tier": "gold"}}
		})},
		{name: "a released volume", code: report.ClaimCannotBind, says: `"uid":null`, broken: static(func(w *world) {
			w.pg.pv.Status.Phase, w.pg.pv.Spec.ClaimRef = corev1.VolumeReleased, &corev1.ObjectReference{Namespace: "db", Name: w.pg.claim.Name, UID: "earlier"}
		})},
		{name: "a second claim on one volume", code: report.ClaimCannotBind, says: "bound to another claim, db/data-pg-0", broken: func(w *world) {
			second := add(&w.Claims, w.pg.claim.DeepCopy())
			second.Name, second.Status.Phase = "zcopy", corev1.ClaimPending
		}},
		{name: "nodeName with a class that waits", both: firstConsumer, code: report.ClaimCannotBind, says: "sets nodeName", broken: func(w *world) {
			w.unbound()
			w.moved()
		}},
		{name: "many writers on a block driver", code: report.VolumeMisconfigured, says: "one node only", broken: func(w *world) {
			w.provisioning("rancher.io/local-path")
			w.event("PersistentVolumeClaim", w.pg.claim, "ProvisioningFailed", time.Second, "no")
			w.pg.claim.Spec.AccessModes = modes(corev1.ReadWriteMany)
		}},
		{name: "only the claim's events were saved", filesOnly: true, code: report.ClaimCannotBind, says: "StorageClass fast does not exist", broken: func(w *world) {
			w.unbound()
			w.event("PersistentVolumeClaim", w.pg.claim, "ProvisioningFailed", time.Second, `storageclass.storage.k8s.io "fast" not found`)
			w.Claims = nil
		}},
		{name: "a snapshot is not ready", code: report.SourceNotReady, says: "VolumeSnapshot nightly", broken: func(w *world) {
			w.provisioning(driver)
			w.event("PersistentVolumeClaim", w.pg.claim, "ProvisioningFailed", time.Second, "error getting handle for DataSource Type VolumeSnapshot by Name nightly: snapshot nightly is not Ready")
		}},
	})
}

func TestDrivers(t *testing.T) {
	unregistered := func(w *world) {
		w.mountFails(time.Second, "driver name "+driver+" not found in the list of registered CSI drivers")
		w.CSINodes[0].Spec.Drivers = nil
	}
	crashes := func(w *world, pod *corev1.Pod) { w.setState(pod, corev1.PodRunning, waiting("CrashLoopBackOff")) }
	runAll(t, []trouble{
		{name: "not installed", code: report.DriverNotRunning, says: "driver nfs.other.test is not installed", broken: func(w *world) { w.provisioning("nfs.other.test") }},
		{name: "nobody has the provisioner's name", code: report.DriverNotRunning, says: "has picked the request up", broken: func(w *world) { w.provisioning("other.test/nfs") }},
		{name: "its controller crashes", both: func(w *world) { crashes(w, w.controller) }, code: report.DriverNotRunning, says: "acme-controller is in CrashLoopBackOff", broken: func(w *world) {
			w.provisioning(driver)
		}},
		{name: "another driver's controller crashes", code: report.DriverNotRunning, says: "runs, and has not picked", never: "CrashLoopBackOff", broken: func(w *world) {
			add(&w.Drivers, &storagev1.CSIDriver{ObjectMeta: w.meta("", "nfs.csi.k8s.io")})
			crashes(w, add(&w.Pods, w.runningPod("kube-system", "csi-nfs-controller", "a", "csi-provisioner")))
			w.provisioning(driver)
		}},
		{name: "it needs no attach and has no CSIDriver", code: report.DriverNotRunning, says: "attachRequired", broken: func(w *world) {
			remove(&w.Pods, w.controller)
			w.Drivers[0].Name, w.pg.attachment.Finalizers, w.pg.attachment.Status.Attached = "other.test", nil, false
			w.waits(w.pg.pod)
		}},
		{name: "its plugin does not tolerate a taint", code: report.DriverNotRunning, says: "taint gpu:NoSchedule",
			both:   func(w *world) { w.a.Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}} },
			broken: func(w *world) { unregistered(w); w.Plugins = w.Plugins[1:] }},
		{name: "its plugin has another kubelet directory", code: report.DriverNotRunning, says: "another directory", broken: unregistered},
		{name: "its plugin crashes", both: func(w *world) { crashes(w, w.Plugins[0]) }, code: report.DriverNotRunning, says: "acme-node-a is in CrashLoopBackOff", broken: func(w *world) {
			w.mountFails(time.Second, "dial unix /csi.sock: connect: connection refused")
		}},
	})
}

func TestScheduling(t *testing.T) {
	const conflict = "2 node(s) had volume node affinity conflict."
	runAll(t, []trouble{
		{name: "a local volume's node is gone", code: report.PodUnschedulable, says: "local to node c", never: "Add a node",
			healthy: func(w *world) { tie(w.pg.pv, corev1.LabelHostname, "a") },
			broken:  func(w *world) { tie(w.pg.pv, corev1.LabelHostname, "c"); w.unschedulable(conflict) }},
		{name: "two zones", code: report.PodUnschedulable, says: "different zones", never: "Add a node", broken: func(w *world) {
			logs := w.addDatabase("logs", "b")
			remove(&w.Pods, logs.pod)
			tie(w.pg.pv, corev1.LabelTopologyZone, "zone-a")
			tie(logs.pv, "topology.acme.example/zone", "zone-b")
			w.pg.pod.Spec.Volumes = append(w.pg.pod.Spec.Volumes, claimVolume("logs", logs.claim.Name))
			w.unschedulable(conflict)
		}},
		{name: "the selector and the volume disagree", both: func(w *world) { tie(w.pg.pv, corev1.LabelTopologyZone, "zone-a") }, code: report.PodUnschedulable, says: "rules those nodes out", broken: func(w *world) {
			w.pg.pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "b"}
			w.unschedulable(conflict)
		}},
		{name: "the volume's zone is full", both: func(w *world) { tie(w.pg.pv, corev1.LabelTopologyZone, "zone-a") }, code: report.PodUnschedulable, says: "ties it to a, where it does not fit (1 Insufficient cpu)", broken: func(w *world) {
			w.unschedulable("1 Insufficient cpu, 1 node(s) didn't match PersistentVolume's node affinity. preemption: not helpful")
		}},
		{name: "the volume was not saved", filesOnly: true, code: report.PodUnschedulable, says: "rules some nodes out", never: "ties it to", broken: func(w *world) {
			w.unschedulable("1 Insufficient cpu, 1 node(s) had volume node affinity conflict.")
			w.Volumes = nil
		}},
		{name: "its only node is out of service", both: func(w *world) { tie(w.pg.pv, corev1.LabelHostname, "a") }, code: report.PodUnschedulable, says: "is down (a)", never: "tolerate the", broken: func(w *world) {
			w.a.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeOutOfService, Effect: corev1.TaintEffectNoSchedule}}
			w.unschedulable("1 node(s) had untolerated taint(s), 1 node(s) had volume node affinity conflict.")
		}},
		{name: "no node has the capacity", both: firstConsumer, code: report.StorageLimitReached, says: "enough free storage", broken: func(w *world) {
			w.unbound()
			w.unschedulable("2 node(s) did not have enough free storage.")
		}},
	})
}

func TestAttachingAndMounting(t *testing.T) {
	const unique, gaveUp = "kubernetes.io/csi/" + driver + "^vol-pg", "Unable to attach or mount volumes: unmounted volumes=[data]: timed out waiting for the condition"
	fsGroup := func(w *world) { w.pg.pod.Spec.SecurityContext = &corev1.PodSecurityContext{FSGroup: new(int64(5))} }
	runAll(t, []trouble{
		{name: "readers that do not say so", code: report.VolumeMisconfigured, says: "do not set readOnly",
			both: func(w *world) {
				w.pg.pv.Spec.AccessModes = modes(corev1.ReadOnlyMany)
				add(&w.Pods, w.runningPod("db", "reader", "b", "main")).Spec.Volumes = w.pg.pod.Spec.Volumes
				w.attach(w.pg.pv, "b")
			},
			broken: func(w *world) { w.attachFails("the disk is already being used by b") }},
		{name: "an unmount fails after the pod has gone", both: func(w *world) { w.a.Status.VolumesInUse = []corev1.UniqueVolumeName{unique} }, code: report.UnmountStuck, says: "volumesInUse", broken: (*world).moved},
		{name: "a forgotten attachment", code: report.VolumeInUseElsewhere, says: "still attached to node a", broken: (*world).moved},
		{name: "a stale Node status", liveOnly: true, both: func(w *world) { w.a.Status.VolumesAttached = []corev1.AttachedVolume{{Name: unique}} }, code: report.AttachmentRecordWrong, says: "wrongly lists", broken: func(w *world) {
			w.Attachments = nil
			w.waits(w.pg.pod)
		}},
		{name: "no attach is requested", liveOnly: true, code: report.AttachmentRecordWrong, says: "kube-controller-manager", broken: func(w *world) { w.Attachments = nil; w.waits(w.pg.pod) }},
		{name: "a lost finalizer", both: func(w *world) { w.pg.attachment.Finalizers = nil }, healthy: func(w *world) { w.pg.attachment.Annotations = nil }, code: report.AttachmentRecordWrong, says: "external-attacher/disk-acme-example"},
		{name: "one claim twice", code: report.VolumeMisconfigured, says: "two volume names", broken: func(w *world) {
			w.pg.pod.Spec.Volumes = append(w.pg.pod.Spec.Volumes, claimVolume("again", w.pg.claim.Name))
			w.waits(w.pg.pod)
		}},
		{name: "one handle twice", code: report.VolumeMisconfigured, says: "same volumeHandle", broken: func(w *world) {
			logs := w.addDatabase("logs", "a")
			remove(&w.Pods, logs.pod)
			logs.pv.Spec.CSI.VolumeHandle, w.pg.pod.Spec.Volumes = "vol-pg", append(w.pg.pod.Spec.Volumes, logs.pod.Spec.Volumes...)
			w.waits(w.pg.pod)
		}},
		{name: "fsGroup", both: fsGroup, code: report.OwnershipChangeSlow, says: "OnRootMismatch", broken: func(w *world) {
			w.waits(w.pg.pod)
			w.event("Pod", w.pg.pod, "FailedMount", time.Second, gaveUp)
		}},
		{name: "fsGroup is not blamed for an error", both: fsGroup, code: report.Unexplained, says: "to be mounted, and no rule names the cause. The last error is: the flux is low.", never: "provision", broken: func(w *world) {
			w.mountFails(time.Second, "rpc error: code = Internal desc = the flux is low")
		}},
		{name: "the cause is behind a later timeout", code: report.FilesystemDamaged, says: catalogue.SnapshotFirst, broken: func(w *world) {
			w.mountFails(15*time.Minute, strings.Repeat("wrapped: ", 600)+"UNEXPECTED INCONSISTENCY; RUN fsck MANUALLY")
			w.mountFails(time.Minute, "rpc error: code = DeadlineExceeded desc = context deadline exceeded")
			w.event("Pod", w.pg.pod, "FailedMount", time.Second, gaveUp)
		}},
		{name: "a long quote keeps its end", code: report.Unexplained, says: "wrapped: the very end\n", broken: func(w *world) { w.mountFails(time.Second, strings.Repeat("wrapped: ", 900)+"the very end") }},
		{name: "a reboot's first message is over", code: report.Unexplained, says: "the flux is low", broken: func(w *world) {
			w.mountFails(time.Minute, "driver name "+driver+" not found in the list of registered CSI drivers")
			w.mountFails(time.Second, "the flux is low")
		}},
		{name: "a password in a message", code: report.StorageAccessDenied, says: "password=<masked>", never: "hunter2", broken: func(w *world) {
			w.mountFails(time.Second, "Mounting arguments: -o username=u,password=hunter2 //s/d Output: mount error(13): Permission denied")
		}},
		{name: "only its gRPC code is known", code: report.VolumeMisconfigured, says: "(lun 9 is odd)", broken: func(w *world) { w.attachFails("rpc error: code = InvalidArgument desc = lun 9 is odd") }},
		{name: "a Secret, in a pod with no claim", code: report.SourceNotReady, says: "Secret tls", broken: func(w *world) {
			pod := add(&w.Pods, w.runningPod("db", "web", "a", "main"))
			pod.Spec.Volumes = []corev1.Volume{{Name: "tls", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "tls"}}}}
			w.waits(pod)
			w.event("Pod", pod, "FailedMount", time.Second, `MountVolume.SetUp failed for volume "tls" : secret "tls" not found`)
		}},
		{name: "an inline volume beside the claim", code: report.StorageLimitReached, says: "FUSE sidecar", broken: func(w *world) {
			w.pg.pod.Spec.Volumes = append(w.pg.pod.Spec.Volumes, corev1.Volume{Name: "models", VolumeSource: corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{Driver: "gcsfuse.csi.storage.gke.io"}}})
			w.waits(w.pg.pod)
			w.event("Pod", w.pg.pod, "FailedMount", time.Second, `MountVolume.SetUp failed for volume "models" : rpc error: code = ResourceExhausted desc = it stopped`)
		}},
		{name: "a full volume", code: report.StorageLimitReached, says: "out of space", never: "hunter2",
			healthy: func(w *world) { w.setState(w.pg.pod, corev1.PodRunning, ended("Error", "bad flag")) },
			broken: func(w *world) {
				w.setState(w.pg.pod, corev1.PodRunning, ended("Error", "hunter2: No space left on device"))
			}},
	})
}

func TestStoppingResizingAndDeleting(t *testing.T) {
	growing := func(kind corev1.PersistentVolumeClaimConditionType, age time.Duration) func(*world) {
		return func(w *world) {
			w.pg.claim.Spec.Resources.Requests = size("20Gi")
			w.pg.claim.Status.Conditions = []corev1.PersistentVolumeClaimCondition{{Type: kind, LastTransitionTime: w.ago(age)}}
		}
	}
	released := func(w *world) {
		w.Claims, w.Attachments, w.pg.pv.Status = nil, nil, corev1.PersistentVolumeStatus{Phase: corev1.VolumeReleased, LastPhaseTransitionTime: new(w.ago(stuckFor))}
		remove(&w.Pods, w.pg.pod)
	}
	runAll(t, []trouble{
		{name: "a silent node", code: report.NodeDown, says: "make sure that its machine is off", never: "force-delete",
			healthy: func(w *world) { w.silence(w.addNode("c")) }, broken: func(w *world) { w.silence(w.a) }},
		{name: "a silent node keeps a moved pod's volume", code: report.NodeDown, says: "Node a is silent", broken: func(w *world) { w.silence(w.a); w.moved() }},
		{name: "a node that says it is not Ready", code: report.NodeDown, says: "PLEG", broken: func(w *world) {
			w.a.Status.Conditions[0] = corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionFalse, Message: "PLEG is not healthy", LastTransitionTime: w.ago(stuckFor)}
		}},
		{name: "a finalizer keeps the old pod", code: report.PodKeptByFinalizer, says: "example.com/backup",
			both:    func(w *world) { w.pg.pod.DeletionGracePeriodSeconds = new(int64) },
			healthy: func(w *world) { w.deleted(w.pg.pod, time.Second, "example.com/backup") },
			broken:  func(w *world) { w.deleted(w.pg.pod, stuckFor, "example.com/backup") }},
		{name: "an unmount fails", code: report.UnmountStuck, says: "cannot unmount",
			both:    func(w *world) { w.setState(w.pg.pod, corev1.PodSucceeded, ended("Completed", "")) },
			healthy: func(w *world) { w.deleted(w.pg.pod, time.Second) }, broken: func(w *world) { w.deleted(w.pg.pod, stuckFor) }},
		{name: "a detach fails", code: report.DetachStuck, says: "rate-limiting", healthy: func(w *world) { w.deleted(w.pg.attachment, time.Second) }, broken: func(w *world) {
			w.moved()
			w.deleted(w.pg.attachment, stuckFor)
			w.pg.attachment.Status.DetachError = &storagev1.VolumeError{Message: "429 Too Many Requests"}
		}},
		{name: "a resize needs a restart", code: report.ResizeStuck, says: "Restart the pod",
			healthy: growing(corev1.PersistentVolumeClaimFileSystemResizePending, time.Minute), broken: growing(corev1.PersistentVolumeClaimFileSystemResizePending, stuckFor)},
		{name: "a resize needs a detach", both: growing(corev1.PersistentVolumeClaimResizing, 5*time.Minute), code: report.ResizeStuck, says: "only while it is detached", broken: func(w *world) {
			w.event("PersistentVolumeClaim", w.pg.claim, "VolumeResizeFailed", time.Second, "CSI driver x only supports offline expansion")
		}},
		{name: "an ended pod keeps a claim", code: report.DeletionStuck, says: "pod db/pg-0 still names it",
			both:    func(w *world) { w.setState(w.pg.pod, corev1.PodSucceeded, ended("Completed", "")) },
			healthy: func(w *world) { w.deleted(w.pg.claim, time.Second, claimProtection) }, broken: func(w *world) { w.deleted(w.pg.claim, stuckFor, claimProtection) }},
		{name: "a bound volume is deleted", code: report.DeletionStuck, says: "still bound", broken: func(w *world) { w.deleted(w.pg.pv, stuckFor, volumeProtection) }},
		{name: "a disk cannot be deleted", both: released, code: report.DeletionStuck, says: "still has snapshots", broken: func(w *world) {
			w.pg.pv.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimDelete
			w.event("PersistentVolume", w.pg.pv, "VolumeFailedDelete", time.Second, "the volume has snapshots")
		}},
	})
}

func TestWorkloads(t *testing.T) {
	manifests := func(w *world) { w.Pods, w.Claims, w.Volumes, w.Attachments = nil, nil, nil, nil }
	deployment := func(count int32) func(*world) {
		return func(w *world) {
			remove(&w.Pods, w.pg.pod)
			add(&w.Deployments, &appsv1.Deployment{ObjectMeta: w.meta("db", "wiki")}).Spec = appsv1.DeploymentSpec{
				Replicas: &count, Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{Volumes: w.pg.pod.Spec.Volumes}},
			}
		}
	}
	runAll(t, []trouble{
		{name: "a quota refuses a StatefulSet's claim", code: report.StorageLimitReached, says: "ResourceQuota disks",
			both: func(w *world) {
				w.event("StatefulSet", w.addStatefulSet(3, 1), "FailedCreate", time.Minute, `persistentvolumeclaims "data-pg-1" is forbidden: exceeded quota: disks, requested: 1`)
			},
			healthy: func(w *world) { w.pg.pod.CreationTimestamp = w.ago(time.Second) }},
		{name: "a template's class is missing", filesOnly: true, both: func(w *world) { manifests(w); w.addStatefulSet(1, 0) }, code: report.ClaimCannotBind, says: "StatefulSet db/pg", broken: func(w *world) {
			w.class.Name = "other"
		}},
		{name: "a template fits no node", filesOnly: true, both: func(w *world) { manifests(w); w.addStatefulSet(1, 0) }, code: report.PodUnschedulable, says: "pool=db", broken: func(w *world) {
			w.StatefulSets[0].Spec.Template.Spec.NodeSelector = map[string]string{"pool": "db"}
		}},
		{name: "a rollout will deadlock", filesOnly: true, both: deployment(1), code: report.RolloutDeadlock, says: "Recreate", healthy: func(w *world) {
			w.Deployments[0].Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
		}},
		{name: "replicas share a disk", filesOnly: true, both: deployment(3), code: report.VolumeInUseElsewhere, says: "3 replicas", healthy: func(w *world) {
			w.pg.pv.Spec.AccessModes = modes(corev1.ReadWriteMany)
		}},
	})
}

func TestPodsShareAFindingOnlyIfTheyShareTheCause(t *testing.T) {
	w := newWorld()
	w.a.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeOutOfService, Effect: corev1.TaintEffectNoSchedule}}
	for _, name := range []string{"local", "selector-1", "selector-2"} {
		w.pg = w.addDatabase(name, "a")
		if w.unschedulable("1 node(s) had untolerated taint(s)."); name == "local" {
			tie(w.pg.pv, corev1.LabelHostname, "a")
		} else {
			w.pg.pod.Spec.NodeSelector = map[string]string{corev1.LabelTopologyZone: "zone-a"}
		}
	}
	got := w.explain()
	if len(got) != 2 || !strings.Contains(got[0].Summary, "db/local-0 cannot be scheduled: its volume needs") ||
		!strings.Contains(got[1].Summary, "db/selector-1-0 and 1 other cannot be scheduled: it asks for") {
		t.Error(describe(got...))
	}
}

func TestASnapshotOfAnOlderReleaseProvesNoClassMissing(t *testing.T) {
	w := newWorld()
	w.unbound()
	w.Diagnostics = state.Diagnostics{}
	if got := w.explain(); len(got) != 1 || got[0].Code != report.Unexplained {
		t.Error(describe(got...))
	}
}
