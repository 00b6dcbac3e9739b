// Package status answers "am I protected?" from what is on the cluster, and
// never from the flags of whoever asks.
package status

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/unmoor/unmoor/internal/app/history"
	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared"
	"github.com/unmoor/unmoor/shared/report"
)

const (
	// Two sweeps that are further apart than longestSchedule are taken for a person's.
	usualSchedule, longestSchedule = 5 * time.Minute, 65 * time.Minute
	// missedSweeps may fail in a row, as for the chart's alert.
	missedSweeps = 3
	// leaderSilence is several times what a standby needs to take over.
	leaderSilence = 30 * time.Second

	chartPods = "app.kubernetes.io/name=unmoor,app.kubernetes.io/component=engine"
)

// Status is the answer.
type Status struct {
	Version   int  `json:"version"`
	Protected bool `json:"protected"`
	// Verdict says why, in a sentence.
	Verdict string `json:"verdict"`
	report.Controls
	// Leader is empty unless a replica renews the leader's Lease.
	Leader string `json:"leader,omitempty"`
	// Install is the trigger that the verdict rests on. Sweeps has it, and the other kinds.
	Install *Sweep  `json:"install,omitempty"`
	Sweeps  []Sweep `json:"sweeps"`
	// DryRun names a pod of the chart that is in a dry run. Such a pod records nothing.
	DryRun        string              `json:"dryRunPod,omitempty"`
	OpenIncidents []*history.Incident `json:"openIncidents"`
	NotChecked    []string            `json:"notChecked,omitempty"`
}

// Read writes nothing, and asks no cloud.
func Read(ctx context.Context, kube kubernetes.Interface) (Status, error) {
	s := Status{Version: report.Version, OpenIncidents: []*history.Incident{}}
	var err error
	if s.Controls, err = shared.New(shared.Config{Kube: kube}).Controls(ctx); err != nil {
		return s, err
	}
	if s.Sweeps, err = Sweeps(ctx, kube); err != nil {
		return s, err
	}
	if s.Leader, err = leader(ctx, kube, s.Time); err != nil {
		return s, err
	}
	if s.DryRun, err = dryRunPod(ctx, kube); err != nil {
		s.NotChecked = append(s.NotChecked, "whether the chart is in a dry run: "+err.Error())
	}
	incidents, err := history.Read(ctx, kube)
	if err != nil {
		s.NotChecked = append(s.NotChecked, "open incidents: "+err.Error())
	}
	for _, incident := range slices.Backward(incidents) {
		if incident.Open() {
			s.OpenIncidents = append(s.OpenIncidents, incident)
		}
	}
	s.judge()
	return s, nil
}

func leader(ctx context.Context, kube kubernetes.Interface, now time.Time) (string, error) {
	lease, err := kube.CoordinationV1().Leases(wellknown.Namespace).Get(ctx, wellknown.LeaderLease, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return "", nil
	case err != nil:
		return "", fmt.Errorf("cannot read who leads: %w", err)
	}
	// The API server dates each write itself, while renewTime goes by the leader's clock.
	for _, entry := range lease.ManagedFields {
		if entry.Time != nil && now.Sub(entry.Time.Time) < leaderSilence && lease.Spec.HolderIdentity != nil {
			return *lease.Spec.HolderIdentity, nil
		}
	}
	return "", nil
}

// dryRunPod looks at the chart's newest pod, which during an upgrade is the one that will stay.
func dryRunPod(ctx context.Context, kube kubernetes.Interface) (string, error) {
	pods, err := kube.CoreV1().Pods("").List(ctx, metav1.ListOptions{LabelSelector: chartPods})
	if err != nil || len(pods.Items) == 0 {
		return "", err
	}
	pod := slices.MaxFunc(pods.Items, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	for _, container := range pod.Spec.Containers {
		for _, variable := range container.Env {
			if on, _ := strconv.ParseBool(strings.TrimSpace(variable.Value)); on && variable.Name == "UNMOOR_DRY_RUN" {
				return pod.Namespace + "/" + pod.Name, nil
			}
		}
	}
	return "", nil
}

func (s *Status) judge() {
	// A trigger that works outranks one that does not, and a service one that only sweeps.
	rank := func(sweep Sweep) int {
		rank := slices.Index([]string{Command, Function, Subscribe, Run}, sweep.Kind)
		switch {
		case s.trouble(sweep) == "":
			rank += 20
		case s.Time.Sub(sweep.At) < longestSchedule:
			rank += 10
		}
		return rank
	}
	if len(s.Sweeps) > 0 {
		s.Install = new(slices.MaxFunc(s.Sweeps, func(a, b Sweep) int { return rank(a) - rank(b) }))
	}
	switch {
	case s.DryRun != "" && (s.Install == nil || s.trouble(*s.Install) != ""):
		s.Verdict = "The chart is in a dry run, which repairs nothing. Upgrade it with --set dryRun=false."
	case s.Install == nil:
		s.Verdict = "Nothing that repairs has recorded a sweep of this cluster. A dry run records none."
	case s.trouble(*s.Install) != "":
		s.Verdict = s.trouble(*s.Install)
	case s.Pause != nil:
		s.Verdict = "Repairs are paused. Run `unmoor resume`."
	case s.Install.BrakeRoom <= 0 && s.BrakeLiftedUntil.IsZero():
		s.Verdict = "So many nodes are down that the brake would hold the repair of one more that stops. Run `unmoor diagnose`."
	case s.Install.Kind == Command:
		s.Protected, s.Verdict = true, "A dead node is repaired by the next sweep."
	default:
		s.Protected, s.Verdict = true, "A dead node is repaired as soon as its death is proven."
	}
}

// trouble says why a trigger cannot be counted on, or is empty.
func (s *Status) trouble(sweep Sweep) string {
	schedule := time.Duration(sweep.SweepSeconds * float64(time.Second))
	switch {
	case sweep.Elected && s.Leader == "":
		return "No replica of `unmoor run` leads. Look at its pods."
	case sweep.Fault != "":
		return "The last sweep could not read a cloud: " + sweep.Fault
	case schedule == 0 && sweep.Kind == Command:
		return "There was a sweep, but no sign of a schedule. That shows with the second sweep within an hour."
	case s.Time.Sub(sweep.LastGood) > max(missedSweeps*cmp.Or(schedule, usualSchedule), leaderSilence):
		return "Three sweeps in a row are missing. Run `unmoor doctor` with the install's credentials."
	case s.DryRun != "" && !sweep.Elected && sweep.Kind != Function:
		return "The chart is in a dry run."
	}
	return ""
}
