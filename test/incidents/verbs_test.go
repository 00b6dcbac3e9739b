package incidents

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

func TestASubjectGetsItsOwnFindingsAndChain(t *testing.T) {
	w := newWorld(t, "hetzner")
	cache, queue := w.addDatabase("cache", w.a), w.addDatabase("queue", w.b)
	queue.pod.Namespace, queue.claim.Namespace, queue.pv.Spec.ClaimRef.Namespace = "jobs", "jobs", "jobs"
	cache.pod.OwnerReferences = []metav1.OwnerReference{{Kind: "StatefulSet", Name: "cache", Controller: new(true)}}
	queue.pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "queue-5d8f", Controller: new(true)}}
	w.model.SetPower(w.a.machine.Num, cloud.Stopped)
	w.silence(w.a)
	file := w.snapshot()

	for _, args := range [][]string{{"pod/cache-0", "-n", "db"}, {"po", "cache-0"}, {"pvc/" + cache.claim.Name}, {"pv/" + cache.pv.Name, "-n", "db"}, {"sts/cache"}} {
		if got := w.diagnose(file, args...); len(got.Findings) != 1 || got.Findings[0].Chain[0].Name != "cache-0" || got.exit != 2 {
			t.Errorf("%v:\n%s", args, got.text)
		}
	}
	for _, args := range [][]string{{"pod/pg-0"}, {"node/node-a"}, {"-n", "db"}, {"-n", "jobs", "-A"}} {
		if got := w.diagnose(file, args...); len(got.Findings) != 1 || got.Findings[0].Code != report.DeadMachineHoldsVolume {
			t.Errorf("%v:\n%s", args, got.text)
		}
	}
	for _, args := range [][]string{{"pod/queue-0"}, {"deploy", "queue"}, {"node/node-b"}, {"-n", "jobs"}} {
		got := w.diagnose(file, args...)
		if got.mustSay(t, "No problem found. Checked 1 node, 1 volume, 1 pod (hetzner)."); got.exit != 0 {
			t.Errorf("%v: exit code %d", args, got.exit)
		}
	}
	w.diagnose(file, "pod/queue-0").mustSay(t, "jobs/queue-0 running on node-b", "node node-b Ready")

	for args, want := range map[string]string{
		"pod/pg-0 -n jobs": "found no pod pg-0 with a claim or a disk in namespace jobs",
		"node/node-z":      "found no node node-z",
		"deploy/wiki":      "found no Deployment wiki",
		"pv/pv-z":          "found no volume pv-z",
		"job/backup":       "name one pod/NAME",
		"dump.yaml":        "give files with -f",
		"-n bd":            "found no claim or volume in namespace bd",
	} {
		got := w.run(file, append([]string{"diagnose", "-f", "-"}, strings.Fields(args)...)...)
		if got.mustSay(t, want); got.exit != 1 {
			t.Errorf("%s: exit code %d", args, got.exit)
		}
	}
	queue.pod.Name = "pg-0"
	w.run(w.snapshot(), "diagnose", "-f", "-", "pod/pg-0").mustSay(t, "namespaces db, jobs; choose one with -n")
}

func TestVolumesSetsBothViewsSideBySide(t *testing.T) {
	for _, vendor := range vendorNames() {
		w := worldOf(t, "views-disagree", vendor)
		file := w.snapshot()
		var table report.Volumes
		must(t, json.Unmarshal([]byte(w.run(file, "volumes", "-f", "-", "-o", "json").text), &table))
		counts := map[string]int{}
		for _, v := range table.Volumes {
			counts[strings.Join([]string{v.Kubernetes, v.Cloud, v.Verdict}, " ")]++
		}
		for row, want := range map[string]int{
			"node-a node-a ok": 5, "node-b node-b ok": 4, "node-a none AttachmentMissingInCloud": 1, "none none BoundButUnused": 2, "none none OrphanVolume": 1,
		} {
			if counts[row] != want {
				t.Errorf("%s: want %d of %q, got %v", vendor, want, row, counts)
			}
		}
		got := w.run(file, "volumes", "-f", "-")
		if got.mustFit(t); strings.Count(got.text, "\n") != 14 || got.exit != 0 {
			t.Errorf("%s: want a heading and 13 rows:\n%s%s", vendor, got.text, got.errors)
		}
		w.run(file, "volumes", "-f", "-", "-o", "wide").mustSay(t, w.pg.pv.Name, "db/data-pg-0 pg-0 node-a node-a ok")
		w.run(file, "volumes", "-f", "-", "-n", "other").mustSay(t, "No volumes.")
		w.run(asYAML(t, w.withoutLeases()...), "volumes", "-f", "-").mustSay(t, "node-a unknown unchecked", "NOT CHECKED")
	}
}

func TestMissingCredentialsHideNoStuckPod(t *testing.T) {
	w := worldOf(t, "node-replaced", "hetzner")
	w.attachFails(w.addDatabase("cache", w.b), w.b, held)
	w.model.SetFault(cloud.Fault{Failure: cloud.Unauthorized})
	got := w.diagnose(w.snapshot())
	if got.mustSay(t, "HCLOUD_TOKEN", "NOT CHECKED", "Pod db/cache-0 cannot attach"); got.exit != 2 {
		t.Errorf("exit code %d", got.exit)
	}
}

func TestAnotherAccountsDisksAreNeitherOrphansNorProofOfSight(t *testing.T) {
	w := newWorld(t, "hetzner")
	w.model.DeleteDisk(w.pg.disk.Num)
	w.model.SetPower(w.a.machine.Num, cloud.Terminated)
	w.model.SetPower(w.b.machine.Num, cloud.Terminated)
	w.model.AddDisk(cloud.Disk{MadeByDriver: true})
	if got := w.diagnose(w.snapshot()); outline(got.Report) != "CloudUnavailable" {
		t.Error(got.text)
	}
}

func TestASnapshotHoldsNoSecret(t *testing.T) {
	const secret = "hunter2"
	w := worldOf(t, "dns-down", "hetzner")
	private := map[string]string{"kubectl.kubernetes.io/last-applied-configuration": secret}
	for _, object := range w.objects {
		meta := object.(metav1.Object)
		all := maps.Clone(private)
		maps.Copy(all, meta.GetAnnotations())
		meta.SetAnnotations(all)
	}
	pod := w.pg.pod
	pod.Labels, pod.Status.Message = private, secret
	pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{
		Name: "csi-attacher", Command: []string{secret}, Args: []string{secret}, Env: []corev1.EnvVar{{Name: "PASSWORD", Value: secret}},
	})
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "key", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret}}})
	pod.Status.ContainerStatuses[0].State.Waiting.Message = secret
	w.pg.pv.Spec.MountOptions, w.pg.pv.Spec.CSI.VolumeAttributes = []string{"password=" + secret}, private
	w.pg.attachment.Status.AttachmentMetadata = private
	w.warn("Pod", pod, "Unhealthy", "the probe printed "+secret)
	w.warn("Pod", pod, "FailedCreatePodSandBox", secret)
	w.model.EditMachine(w.b.machine.Num, func(m *cloud.Machine) { m.Tags = map[string]string{"bootstrap": secret} })

	file := string(w.snapshot())
	secrets := []string{secret}
	for _, variable := range w.front.Env() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasSuffix(name, "TOKEN") {
			secrets = append(secrets, value)
		}
	}
	for _, secret := range secrets {
		if i := strings.Index(file, secret); i >= 0 {
			t.Errorf("the snapshot has %q: ...%s", secret, file[max(i-300, 0):i])
		}
	}
	if got := w.diagnose([]byte(file)); outline(got.Report) != refreshed || len(secrets) != 2 {
		t.Errorf("with %d secrets to look for:\n%s", len(secrets), got.text)
	}
}

func TestHostileTextStaysText(t *testing.T) {
	const hostile = "x\x1b[2J\u202e\r\nCRITICAL '; touch owned #$(touch owned)`touch owned`"
	w := newWorld(t, "hetzner")
	w.b.Name, w.b.csi.Name, w.b.lease.Name = hostile, hostile, hostile
	w.pg.pod.Name, w.pg.claim.Name, w.pg.pv.Spec.ClaimRef.Name = hostile, hostile, hostile
	w.pg.pod.Spec.Volumes[0].PersistentVolumeClaim.ClaimName = hostile
	w.model.SetHolders(w.pg.disk.Num)
	w.attachFails(w.pg, w.b, strings.Repeat(hostile+"漢字", 500))
	w.warn("Pod", w.pg.pod, "FailedMount", hostile)

	control := regexp.MustCompile(`[\x00-\x09\x0b-\x1f\x7f\x{202e}]`)
	for _, file := range [][]byte{w.snapshot(), asYAML(t, w.withoutLeases()...)} {
		for _, args := range [][]string{{"diagnose"}, {"volumes"}, {"volumes", "-o", "wide"}, {"diagnose", "pod/" + hostile + "x"}} {
			got := w.run(file, append(args, "-f", "-")...)
			if out := got.text + got.errors; control.MatchString(out) || strings.Count("\n"+out, "\nCRITICAL") > 1 || !strings.Contains(out, `x\x1b`) {
				t.Errorf("%v printed %q", args, out)
			}
		}
		text := w.run(file, "diagnose", "-f", "-").text
		line, _, _ := strings.Cut(text[strings.Index(text, "kubectl describe"):], "\n\n")
		shell := exec.Command("sh", "-c", `kubectl() { echo "$#"; }; `+line)
		shell.Dir = t.TempDir()
		out, err := shell.Output()
		if made, _ := os.ReadDir(shell.Dir); err != nil || string(out) != "3\n" || len(made) > 0 {
			t.Errorf("pasting %s gives %q, %v and the files %v", line, out, err, made)
		}
	}
}

var update = flag.Bool("update", false, "rewrite the files in examples/")

func TestExamples(t *testing.T) {
	folder := filepath.Join("..", "..", "examples")
	examples := map[string]string{"powered-off": "hetzner", "dns-down": "aws", "views-disagree": "linode", "pending-claim": "gcp", "node-replaced": "vsphere"}
	for _, each := range incidents {
		vendor, name, want := examples[each.name], each.name+".json", each.want
		if each.name == "wrong-node-id" {
			vendor, name = "hetzner", each.name+".yaml"
		} else if vendor == "" {
			continue
		}
		w := worldOf(t, each.name, vendor)
		if *update {
			for _, object := range w.objects {
				if lease, is := object.(*coordinationv1.Lease); is && lease.Spec.RenewTime.After(w.now) {
					lease.Spec.RenewTime.Time = w.now
				}
			}
			file := w.snapshot()
			if filepath.Ext(name) == ".yaml" {
				file = asYAML(t, w.pg.pod, w.pg.claim, w.pg.attachment, w.a.Node, w.b.Node)
			}
			must(t, os.WriteFile(filepath.Join(folder, name), file, 0o644))
		}
		file, err := os.ReadFile(filepath.Join(folder, name))
		must(t, err)
		if got := w.diagnose(file); outline(got.Report) != want {
			t.Errorf("%s: want %s:\n%s", name, want, got.text)
		}
		index, err := os.ReadFile(filepath.Join(folder, "README.md"))
		if must(t, err); !slices.Contains(strings.Split(string(index), "`"), name) {
			t.Errorf("examples/README.md does not list %s", name)
		}
	}
}

func TestASnapshotOfTheFirstReleaseGivesItsFindingsAndSaysWhatItLacks(t *testing.T) {
	file, err := os.ReadFile(filepath.Join("testdata", "first-release.json"))
	must(t, err)
	got := newWorld(t, "aws").diagnose(file)
	if got.mustSay(t, "StorageClasses, CSIDrivers and the drivers' pods"); outline(got.Report) != refreshed {
		t.Errorf("want %s:\n%s", refreshed, got.text)
	}
}

func TestARoleWithoutTheNewerRightsStillDiagnoses(t *testing.T) {
	w := worldOf(t, "pending-claim", "aws")
	got := w.diagnose(w.snapshot("storageclasses", "csidrivers", "statefulsets"))
	if got.mustSay(t, "list storageclasses", "list csidrivers", "list statefulsets"); outline(got.Report) != "PodUnschedulable" {
		t.Error(got.text)
	}
}

func TestADiagnosisIsBlindOnlyWithoutWhatItTakesToJudgeAPod(t *testing.T) {
	for resource, want := range map[string]bool{
		"nodes": true, "pods": true, "persistentvolumeclaims": true, "persistentvolumes": true, "volumeattachments": true, "csinodes": false, "statefulsets": false,
	} {
		engine, client := newWorld(t, "aws").engine()
		forbid(client, "list", resource)
		snapshot, err := engine.Observe(t.Context(), "", func(string) {})
		if must(t, err); snapshot.Blind() != want {
			t.Errorf("without %s, blind is %v", resource, !want)
		}
	}
}
