package catalogue

import (
	"bytes"
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestEachSampleFindsItsOwnEntry(t *testing.T) {
	all, err := load()
	if err != nil {
		t.Fatal(err)
	}
	codes, err := os.ReadFile("../../../report/code.go")
	if err != nil {
		t.Fatal(err)
	}
	stages := []Stage{Create, Provision, Schedule, Attach, Mount, Use, Resize, Detach, Delete}
	names := map[string]bool{}
	for _, entry := range all {
		switch {
		case names[entry.Name], slices.Contains([]string{entry.Name, entry.Cause, entry.Remedy, entry.Source, entry.Sample}, ""):
			t.Errorf("%s: its name is taken, or a field is empty", entry.Name)
		case !bytes.Contains(codes, []byte(`"`+entry.Code+`"`)), !slices.Contains([]Tier{Specific, Generic, Vague}, entry.Tier),
			slices.ContainsFunc(entry.Stages, func(stage Stage) bool { return !slices.Contains(stages, stage) }):
			t.Errorf("%s: its code, tier or a stage is unknown", entry.Name)
		case strings.Contains(entry.Cause+entry.Remedy, "{}") && slices.ContainsFunc(entry.Match, func(words string) bool { return strings.Count(words, "{}") != 1 }):
			t.Errorf("%s: a phrase does not fill the blank", entry.Name)
		}
		names[entry.Name] = true
		got := Lookup(entry.Sample, append(slices.Clone(entry.Stages), Mount)[0], append(slices.Clone(entry.Drivers), "")[0])
		if got == nil || got.Name != entry.Name || strings.Contains(got.Cause+got.Remedy, "{}") {
			t.Errorf("%s: its sample finds %+v", entry.Name, got)
		}
	}
}

func TestARemedyThatCanLoseDataSaysSo(t *testing.T) {
	repairs := regexp.MustCompile(`(?i)e2fsck|xfs_repair|salvage|any repair`)
	for _, entry := range entries() {
		if remedy := entry.filled("").Remedy; repairs.MatchString(remedy) && (!strings.Contains(remedy, "lose data") || !strings.Contains(remedy, "snapshot")) {
			t.Errorf("%s: %s", entry.Name, remedy)
		}
	}
}

func TestTheMessagesOfAHealthyVolumeMeanNothing(t *testing.T) {
	for stage, messages := range map[Stage][]string{
		Provision: {
			"waiting for first consumer to be created before binding",
			"waiting for pod db-0 to be scheduled",
			"Waiting for a volume to be created either by the external provisioner 'quota.csi.example' or manually by the system administrator. " +
				"If volume creation is delayed, please verify that the provisioner is running and correctly registered.",
			`External provisioner is provisioning volume for claim "rate-limiter/data-throttled-0"`,
			"Successfully provisioned volume pvc-1",
		},
		Attach: {`AttachVolume.Attach succeeded for volume "pvc-1"`},
		Mount:  {"Unable to attach or mount volumes: unmounted volumes=[data], unattached volumes=[data ratelimit-config]: timed out waiting for the condition"},
	} {
		for _, message := range messages {
			for _, driver := range []string{"", "efs.csi.aws.com", "driver.longhorn.io", "rbd.csi.ceph.com"} {
				if got := Lookup(message, stage, driver); got != nil {
					t.Errorf("%s, of driver %q, finds %s", message, driver, got.Name)
				}
			}
		}
	}
}

func TestTheWrappingOfAMessageIsNotItsCause(t *testing.T) {
	const said = `MountVolume.SetUp failed for volume "forbidden-ratelimit" : secret "api.keys" not found`
	if got := Lookup(said, Mount, ""); got == nil || !strings.Contains(got.Cause, "Secret api.keys does") {
		t.Errorf("got %+v", got)
	}
	for _, unknown := range []string{
		`MountVolume.SetUp failed for volume "pv-1" : open /etc/x: file not found`,
		`MountVolume.SetUp failed for volume "pv-1" : the profile does not exist`,
		`Attach volume v1 to instance i1 failed: the profile was not found: No data available`,
	} {
		if got := cmp.Or(Lookup(unknown, Mount, ""), Lookup(unknown, Attach, "")); got != nil {
			t.Errorf("%s finds %s", unknown, got.Name)
		}
	}
}

func BenchmarkLookupOfAnUnknownMessage(b *testing.B) {
	message := strings.Repeat("rpc error: code = Internal desc = the volume went wrong in a new way. ", 8)
	for b.Loop() {
		Lookup(message, Mount, "")
	}
}
