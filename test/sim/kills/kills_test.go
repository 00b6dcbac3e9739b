// Package kills kills the unmoor binary after each write of each repair route,
// on a real control plane, and has the next invocation finish the repair.
package kills

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/awsfront"
	"github.com/unmoor/unmoor/test/lab/fronts/hetznerfront"
	"github.com/unmoor/unmoor/test/scenarios"
)

var stoppedAndDeleted = scenarios.Route{Name: "stopped and node deleted", Break: func(w *scenarios.World) {
	w.A.Stop()
	w.A.Delete()
}}

// Hetzner's routes are the longest, since its detach cannot name the machine.
// But only on AWS is a detach forced, or the next attach still backing off, and hurried.
var routes = []struct {
	scenarios.Route
	cloud string
	// writes is the most that the route makes to Kubernetes. One victim is
	// never killed, and fails the test if there are more.
	writes   int
	detaches int
}{
	{scenarios.DetachStuck, "aws", 12, 2},
	{scenarios.StoppedDriverBroken, "hetzner", 11, 1},
	{scenarios.DetachFailing, "hetzner", 8, 1},
	{scenarios.DetachFailing, "aws", 7, 1},
	{stoppedAndDeleted, "hetzner", 5, 0},
	{scenarios.NodeStays, "hetzner", 3, 0},
	{scenarios.NodeDeleted, "hetzner", 4, 0},
	{scenarios.NodeDeletedDriverBroken, "hetzner", 5, 0},
	{scenarios.Stopped, "hetzner", 5, 0},
	{scenarios.Drift, "hetzner", 1, 0},
}

// A victim dies after write n to Kubernetes, after detach request -n, or never.
const never = 0

// victim is one world, and the invocation that dies repairing it.
type victim struct {
	*scenarios.World
	route  scenarios.Route
	cloud  *lab.Cloud
	killAt int
	most   int

	mu     sync.Mutex
	child  *lab.Child
	writes []string
	// claim is the name of the disk's detach claim, once that is seen.
	claim string
}

// startsAtOnce keeps the bursts of writes within what a busy machine answers in time.
const startsAtOnce = 3

func TestTheNextInvocationFinishes(t *testing.T) {
	c := lab.Start(t)
	clouds := map[string]*lab.Cloud{"hetzner": c.AddCloud(lab.Serve(hetznerfront.Start)), "aws": c.AddCloud(lab.Serve(awsfront.Start))}
	for _, each := range clouds {
		// A detach that takes a moment leaves time for the kill.
		each.Model.SetBehaviour(cloud.Behaviour{DetachTime: 400 * time.Millisecond})
	}
	if child := c.Run("resume", "--lift-brake=1h"); child.ExitCode() != 0 {
		t.Fatal(child.Stderr())
	}
	var victims []*victim
	for _, route := range routes {
		for at := -route.detaches; at <= route.writes; at++ {
			victims = append(victims, &victim{route: route.Route, cloud: clouds[route.cloud], killAt: at, most: route.writes})
		}
	}
	c.AfterWrite(func(write lab.Write) {
		for _, v := range victims {
			v.see(write)
		}
	})

	turns := make(chan struct{}, startsAtOnce)
	var cases sync.WaitGroup
	for _, v := range victims {
		turns <- struct{}{}
		cases.Go(func() {
			endTurn := sync.OnceFunc(func() { <-turns })
			defer endTurn()
			t.Run(fmt.Sprint(v.cloud.Name, "/", v.route.Name, "/", v.killAt), func(t *testing.T) { v.play(t, endTurn) })
		})
	}
	cases.Wait()

	// Only a sweep removes a claim, once it has run out.
	c.WaitFor("a sweep to remove unmoor's marks", func() bool {
		c.Run("sweep")
		left := marksLeft(c)
		if len(left) > 0 {
			t.Log("left:", left)
			time.Sleep(5 * time.Second)
		}
		return len(left) == 0
	})
}

func (v *victim) play(t *testing.T, endTurn func()) {
	w := scenarios.NewWorld(t, v.cloud)
	w.RunDB()
	v.route.Break(w)

	v.mu.Lock()
	v.World = w
	first := v.launch(t)
	v.child = first
	v.mu.Unlock()
	// The rest is mostly waiting, for the driver's timeout or for a claim to run out.
	defer time.AfterFunc(2*time.Second, endTurn).Stop()
	if v.killAt < never {
		w.Cluster().WaitFor("unmoor's detach", func() bool {
			return len(slices.DeleteFunc(w.Detaches(), func(op cloud.Operation) bool { return op.Disk != w.Volume.Disk.Num })) >= -v.killAt
		})
		first.Kill()
	}
	code := first.Finish().ExitCode()

	v.mu.Lock()
	v.child = nil
	writes := v.writes
	v.mu.Unlock()
	t.Logf("exit code %d after %q", code, writes)
	// A pass that comes by meanwhile may remove a mark that the repair is removing too.
	most := v.most + strings.Count(first.Stderr(), "finding=Leftover")
	if killed := code == -1; len(writes) > most || !killed && (code != 0 || len(writes) == 0 || v.killAt != never && v.killAt <= len(writes)) {
		t.Errorf("the route should make 1 to %d writes, and end well unless it is killed:\n%s", v.most, first.Stderr())
	}
	next := v.launch(t).Finish()
	for again := 0; again < 2 && scenarios.TooSlow.MatchString(strings.Join(strings.Fields(next.Stdout()), " ")); again++ {
		t.Log("the machine is too slow for a proof: invoking again")
		next = v.launch(t).Finish()
	}
	if t.Logf("the next invocation says:\n%s%s", next.Stdout(), next.Stderr()); next.ExitCode() != 0 {
		t.Errorf("it ends with %d", next.ExitCode())
	}
	w.WaitRecovered()
}

// launch looks at this world's node alone.
func (v *victim) launch(t *testing.T) *lab.Child {
	event, err := events.EncodeSignal("test", events.Signal{Kind: events.MachineDown, ID: "1", Node: v.A.Name})
	if err != nil {
		t.Fatal(err)
	}
	cmd := v.Cluster().Command("handle", "-f", "-")
	cmd.Stdin = bytes.NewReader(event)
	return v.Cluster().Launch(cmd)
}

// see kills the invocation before it hears the answer to its fatal write.
func (v *victim) see(write lab.Write) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.child == nil || !write.Done() || write.Resource == "events" {
		return
	}
	if write.Resource == "leases" && write.Verb == "create" && bytes.Contains(write.Body, []byte(v.Front.VolumeHandle(v.Volume.Disk))) {
		v.claim = write.Name
	}
	if !strings.Contains(write.Name, v.Named("")) && !slices.Contains([]string{v.claim, v.Volume.AttachmentName(v.A), v.Volume.AttachmentName(v.B)}, write.Name) {
		return
	}
	if v.writes = append(v.writes, write.Verb+" "+write.Resource); len(v.writes) == v.killAt {
		v.child.Kill()
	}
}

// marksLeft passes over taints, since the dead nodes stay dead.
func marksLeft(c *lab.Cluster) (left []string) {
	all := metav1.ListOptions{}
	note := func(object metav1.Object) {
		if strings.HasPrefix(object.GetName(), wellknown.DetachClaimPrefix) || object.GetLabels()[wellknown.PlaceholderLabel] != "" ||
			object.GetAnnotations()[wellknown.HolderAnnotation]+object.GetAnnotations()[wellknown.RetryAnnotation] != "" {
			left = append(left, object.GetName())
		}
	}
	for _, list := range []func() (runtime.Object, error){
		func() (runtime.Object, error) { return c.Client.CoreV1().Nodes().List(c.Context(), all) },
		func() (runtime.Object, error) { return c.Client.CoreV1().PersistentVolumes().List(c.Context(), all) },
		func() (runtime.Object, error) { return c.Client.StorageV1().VolumeAttachments().List(c.Context(), all) },
		func() (runtime.Object, error) {
			return c.Client.CoordinationV1().Leases(wellknown.Namespace).List(c.Context(), all)
		},
	} {
		objects, err := list()
		c.Must(err)
		c.Must(meta.EachListItem(objects, func(object runtime.Object) error {
			note(object.(metav1.Object))
			return nil
		}))
	}
	return left
}
