package oncall

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/unmoor/unmoor/internal/app/news"
	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/shared/report"
)

const (
	longestEvent = 1024
	// mostEvents for one piece of news keeps a lost fleet from flooding the API server.
	mostEvents, eventsAtOnce = 200, 8
	// eventLife is a little over the API server's default. A finding that outlasts its Event gets a new one.
	eventLife = 61 * time.Minute
)

// events leaves refusals and outcomes where `kubectl describe` shows them. An Event's
// name follows from what it is about, so the API server refuses another function's repeat.
type events struct {
	kube kubernetes.Interface

	mu sync.Mutex
	// left saves a process that lasts from trying again on each pass.
	left map[string]time.Time
}

func newEvents(kube kubernetes.Interface) *events {
	return &events{kube: kube, left: map[string]time.Time{}}
}

// notice is one Event to leave.
type notice struct {
	name    string
	on      report.Object
	finding report.Finding
	message string
}

func (e *events) leave(ctx context.Context, latest news.News, now time.Time) error {
	maps.DeleteFunc(e.left, func(_ string, at time.Time) bool { return time.Since(at) > eventLife })
	var due []notice
	for _, f := range latest.Findings {
		if f.NeedsPerson() || f.Outcome == report.Repaired && !news.Tidies(f) && f.Code != report.MachineFenced {
			due = append(due, slices.DeleteFunc(notices(f), func(n notice) bool { return !e.left[n.name].IsZero() })...)
		}
	}
	var group errgroup.Group
	group.SetLimit(eventsAtOnce)
	for _, n := range due[:min(len(due), mostEvents)] {
		group.Go(func() error {
			if err := e.create(ctx, n, now); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsAlreadyExists(err) {
				return fmt.Errorf("%s: %w", n.on, err)
			}
			e.mu.Lock()
			defer e.mu.Unlock()
			e.left[n.name] = time.Now()
			return nil
		})
	}
	return group.Wait()
}

// notices are for the object at fault, the pods or their replacements, and the claims.
func notices(f report.Finding) (all []notice) {
	general := f.Summary + " " + cmp.Or(f.Obstacle(), f.Remedy)
	if f.Outcome == report.Repaired {
		general = "Repaired: " + f.Summary
	}
	if len(f.Pods) > 0 {
		lines := []string{f.Summary, "After the repair, " + news.Tally(f.Pods) + "."}
		for _, pod := range f.Pods {
			lines = append(lines, news.PodLine(pod))
		}
		general = strings.Join(lines, " ")
	}
	add := func(on report.Object, about report.Finding, message string) {
		// The same death has the same Since to within the second, so the minute tells two apart.
		identity := fmt.Append(nil, f.Key(), f.Severity, about.Outcome, f.Summary, f.Since.Unix()/60, on)
		all = append(all, notice{fmt.Sprintf("unmoor-%.10x", sha256.Sum256(identity)), on, about, message})
	}
	for _, pod := range f.Pods {
		own := f
		if pod.Ready {
			own.Outcome = report.Repaired
		}
		add(news.Current(pod), own, f.Summary+" "+news.PodLine(pod))
	}
	for n, object := range f.Objects {
		if n == 0 && object.Kind != "Pod" || object.Kind == "PersistentVolumeClaim" || object.Kind == "Pod" && len(f.Pods) == 0 {
			add(object, f, general)
		}
	}
	return all
}

// create reads the object first, since `kubectl describe` finds Events by its UID.
func (e *events) create(ctx context.Context, n notice, now time.Time) (err error) {
	var object metav1.Object
	switch core := e.kube.CoreV1(); n.on.Kind {
	case "Node":
		object, err = core.Nodes().Get(ctx, n.on.Name, metav1.GetOptions{})
	case "Pod":
		object, err = core.Pods(n.on.Namespace).Get(ctx, n.on.Name, metav1.GetOptions{})
	case "PersistentVolumeClaim":
		object, err = core.PersistentVolumeClaims(n.on.Namespace).Get(ctx, n.on.Name, metav1.GetOptions{})
	case "PersistentVolume":
		object, err = core.PersistentVolumes().Get(ctx, n.on.Name, metav1.GetOptions{})
	default:
		return nil
	}
	if err != nil {
		return err
	}
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: n.name, Namespace: cmp.Or(n.on.Namespace, metav1.NamespaceDefault)},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: n.on.Kind, Namespace: n.on.Namespace, Name: n.on.Name, UID: object.GetUID()},
		Type:           corev1.EventTypeWarning, Reason: string(n.finding.Code), Message: text.Shorten(text.Plain(n.message), longestEvent),
		Source: corev1.EventSource{Component: "unmoor"}, FirstTimestamp: metav1.NewTime(now), LastTimestamp: metav1.NewTime(now), Count: 1,
	}
	if n.finding.Outcome == report.Repaired {
		event.Type, event.Reason = corev1.EventTypeNormal, "Repaired"
	}
	_, err = e.kube.CoreV1().Events(event.Namespace).Create(ctx, event, metav1.CreateOptions{})
	return err
}
