package service

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/unmoor/unmoor/shared/report"
)

func TestHandleRunsASavedEventAndBadInputChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.a.Destroy()
	w.a.Backdate(30 * time.Second)
	powerShell := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	saved := filepath.Join(t.TempDir(), "event.json")
	w.Must(os.WriteFile(saved, value(powerShell.Bytes(append(event("1", "machine.down", 0, w.a), "\r\n"...))), 0o600))
	broken := w.saveWithCRLF([]byte("{\n\"id\": 1,\n}\n"))

	for _, test := range []struct {
		args  []string
		fault string
	}{
		{[]string{"handle"}, "-f FILE"},
		{[]string{"handle", "-f", "-"}, "holds no event"},
		{[]string{"handle", "-f", saved + ".missing"}, "no such file"},
		{[]string{"handle", "-f", filepath.Dir(saved)}, "is a directory"},
		{[]string{"handle", "-f", saved, "-f", broken}, "line 3"},
		{[]string{"relay", "--listen="}, "set NATS_URL"},
		{[]string{"subscribe", "--listen="}, "set NATS_URL"},
		{[]string{"dead-letters", "list"}, "set NATS_URL"},
		{[]string{"dead-letters", "purge"}, "unknown command"},
		{[]string{"run", "--listen=", "--sweep-interval=0"}, "at least 1s"},
		{[]string{"run", "--listen=", "--cluster-name=eu.prod"}, "letters, digits"},
	} {
		if child := w.Run(test.args...); child.ExitCode() != 1 || !strings.Contains(child.Stderr(), test.fault) {
			t.Errorf("%v: exit code %d, and no word of %q in: %s", test.args, child.ExitCode(), test.fault, child.Stderr())
		}
	}
	for _, sample := range []string{"instance-running", "spot-warning", "instance-terminated"} {
		child := w.Run("handle", "-o", "json", "-f", "../../events/testdata/eventbridge/"+sample+".json")
		if findings := child.Report().Findings; child.ExitCode() != 0 || len(findings) > 0 {
			t.Errorf("%s of another cluster: exit code %d, findings %+v", sample, child.ExitCode(), findings)
		}
	}
	plan := w.Run("handle", "-o", "json", "-f", saved, "--dry-run").Report()
	if len(plan.Findings) != 1 || plan.Findings[0].Code != report.DeadMachineHoldsVolume || !plan.Findings[0].Has(report.Planned) {
		t.Errorf("the dry run gave %+v", plan)
	}
	w.expectNoWrite()

	if child := w.Run("handle", "-f", saved); child.ExitCode() != 0 || !strings.Contains(child.Stdout(), "DeadMachineHoldsVolume") {
		t.Errorf("exit code %d\n%s%s", child.ExitCode(), child.Stdout(), child.Stderr())
	}
	w.db.WaitRunningOn(w.b)
}
