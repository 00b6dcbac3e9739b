package history

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/unmoor/unmoor/internal/app/news"
	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/shared/report"
)

// Bounds on one incident, and on those that only wait for a person. Without the
// last two, a cluster's many chronic findings would push its repairs out.
const (
	mostEntries, mostPods, longestText = 150, 120, 600
	mostOpenWarnings, mostOpenCritical = 20, 50
)

// fold adds the news to the incidents, oldest first. It may be given the same news twice.
func fold(incidents []*Incident, n news.News, now time.Time) []*Incident {
	for _, f := range n.Findings {
		i := find(incidents, f)
		if i == nil && admits(incidents, f) {
			i = begin(f, now)
			incidents = append(incidents, i)
		}
		if i != nil {
			i.note(f, now)
			i.settle()
		}
	}
	fates := n.Fates()
	for _, i := range incidents {
		for c := range i.Causes {
			if cause := &i.Causes[c]; cause.Open && fates.Of(cause.Key, i.Subject, cause.Outcome) >= news.Overtaken {
				cause.Open = false
			}
		}
		i.settle()
		i.close(now)
	}
	return incidents
}

// find returns the incident that the finding belongs to, if any.
func find(incidents []*Incident, f report.Finding) *Incident {
	for _, i := range slices.Backward(incidents) {
		if i.Subject != news.Subject(f) {
			continue
		}
		known := slices.ContainsFunc(i.Causes, func(c Cause) bool { return c.Open && c.Key == f.Key() })
		// Another function may report the same death after this one's repair has ended.
		sameTrouble := !f.Since.IsZero() && slices.ContainsFunc(i.Causes, func(c Cause) bool { return c.Since.Sub(f.Since).Abs() < 2*time.Second })
		if known || news.Matters(f) && (i.Open() || sameTrouble || f.Code == report.NodeRecovered && news.Over(f)) {
			return i
		}
		break
	}
	return nil
}

func admits(incidents []*Incident, f report.Finding) bool {
	if !f.NeedsPerson() {
		return news.Matters(f) && !news.Tidies(f)
	}
	open := len(slices.DeleteFunc(slices.Clone(incidents), func(i *Incident) bool { return !i.Open() }))
	return news.Tried(f) || open < mostOpenWarnings || f.Severity == report.Critical && open < mostOpenCritical
}

func begin(f report.Finding, now time.Time) *Incident {
	i := &Incident{Subject: news.Subject(f), Began: cmp.Or(f.Since, now).UTC()}
	i.ID = fmt.Sprintf("%.3x", sha256.Sum256(fmt.Append(nil, i.Subject, i.Began)))
	return i
}

func (i *Incident) note(f report.Finding, now time.Time) {
	at := slices.IndexFunc(i.Causes, func(c Cause) bool { return c.Key == f.Key() })
	if at < 0 {
		at, i.Causes = len(i.Causes), append(i.Causes, Cause{Key: f.Key(), Code: f.Code, Severity: f.Severity})
	}
	cause := &i.Causes[at]
	// What another replica found needless was still repaired.
	if cause.Outcome != report.Repaired || f.Outcome != report.RepairNotNeeded {
		cause.Outcome = f.Outcome
	}
	cause.Open, cause.Since = !news.Over(f), cmp.Or(f.Since, cause.Since).UTC()
	if !news.Matters(f) {
		return
	}
	cause.Severity = f.Severity

	known := cmp.Or(i.noteWrites(f, now), now)
	if f.Summary != cause.Summary {
		cause.Summary = f.Summary
		i.add(known, Finding, string(f.Code)+": "+f.Summary)
	}
	// These two date from the node's Lease. Where that went with its Node, Since is only when the repair began.
	silent := f.Code == report.MachineStillRunning || f.Code == report.DeadMachineHoldsVolume || f.Code == report.MachineFenced
	if silent && !f.Since.IsZero() && known.Sub(f.Since) > 10*time.Second {
		i.add(f.Since, Heartbeat, "the kubelet's last heartbeat")
	}
	if obstacle := f.Obstacle(); obstacle != "" && f.Outcome != report.PodsDown {
		i.add(now, Obstacle, obstacle)
	}
	for _, pod := range f.Pods {
		i.notePod(Pod{pod, cmp.Or(f.Since, i.Began).UTC()}, f.Outcome == report.PodsDown)
	}
}

// noteWrites returns the time of the first, which is also that of the proof: the
// proof is read anew just before each write.
func (i *Incident) noteWrites(f report.Finding, now time.Time) (first time.Time) {
	for _, action := range f.Actions {
		if action.Type.Bookkeeping() || action.Result != report.Done && action.Result != report.Failed {
			continue
		}
		at, words := cmp.Or(action.At, now), string(action.Type)+" "+action.Target
		if action.Result == report.Failed {
			words += " FAILED"
		}
		if i.add(at, Write, words); first.IsZero() || at.Before(first) {
			first = at
		}
	}
	if !first.IsZero() && len(f.Evidence) > 0 {
		i.add(first, Proof, strings.Join(f.Evidence, "; "))
	}
	return first
}

func (i *Incident) notePod(pod Pod, overdue bool) {
	at := slices.IndexFunc(i.Pods, func(other Pod) bool { return other.Pod == pod.Pod })
	switch {
	case at >= 0 && i.Pods[at].Ready:
		return // Its downtime has ended, whoever reports it later.
	case at >= 0:
		i.Pods[at] = pod
	default:
		i.Pods = append(i.Pods, pod)
	}
	seen := pod.Since.Add(time.Duration(pod.DownSeconds * float64(time.Second)))
	if pod.Ready {
		i.add(seen, PodReady, news.PodLine(pod.PodOutcome))
	} else if overdue {
		i.add(seen, PodDown, news.PodLine(pod.PodOutcome))
	}
}

// add leaves out what the timeline has already, since each report repeats the earlier ones.
func (i *Incident) add(at time.Time, kind Kind, words string) {
	entry := Entry{At: at.UTC().Round(time.Millisecond), Kind: kind, Text: text.Shorten(words, longestText)}
	if slices.ContainsFunc(i.Timeline, func(e Entry) bool { return e.Kind == kind && e.Text == entry.Text }) {
		return
	}
	// A crowded node's many deletions must leave room for what became of its pods.
	if len(i.Timeline) >= mostEntries || kind == Write && len(i.Timeline) >= mostEntries*2/3 {
		i.Truncated = true
		return
	}
	i.Timeline = append(i.Timeline, entry)
}

// settle bounds the pods, and opens the incident again if a finding stands.
func (i *Incident) settle() {
	if i.standing() {
		i.Ended = time.Time{}
		i.Timeline = slices.DeleteFunc(i.Timeline, func(e Entry) bool { return e.Kind == End })
	}
	slices.SortStableFunc(i.Pods, func(a, b Pod) int { return rank(a.Ready) - rank(b.Ready) })
	if len(i.Pods) > mostPods {
		i.Pods, i.Truncated = i.Pods[:mostPods], true
	}
}

func rank(later bool) int {
	if later {
		return 1
	}
	return 0
}

func (i *Incident) standing() bool {
	return slices.ContainsFunc(i.Causes, func(c Cause) bool { return c.Open })
}

func (i *Incident) close(now time.Time) {
	if i.Open() && !i.standing() {
		i.Ended = now.UTC().Round(time.Millisecond)
		// Times from several requests can differ by the second to which the server's clock is known.
		for _, entry := range i.Timeline {
			if entry.At.After(i.Ended) {
				i.Ended = entry.At
			}
		}
		i.Timeline = append(i.Timeline, Entry{At: i.Ended, Kind: End, Text: i.Result()})
	}
	slices.SortStableFunc(i.Timeline, func(a, b Entry) int {
		return cmp.Or(a.At.Compare(b.At), slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind))
	})
}
