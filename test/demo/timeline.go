package main

import (
	"bytes"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/unmoor/unmoor/test/lab"
)

// timeline prints what happens between begin and end, as it is observed.
type timeline struct {
	mu    sync.Mutex
	began time.Time
}

func watch(c *lab.Cluster) *timeline {
	t := &timeline{}
	c.AfterWrite(func(write lab.Write) {
		if write.Done() && write.Resource != "events" && write.Resource != "leases" {
			t.say("unmoor", "%s", describe(write))
		}
	})
	changes := cache.ResourceEventHandlerFuncs{UpdateFunc: t.changed, DeleteFunc: func(object any) {
		if va, ok := object.(*storagev1.VolumeAttachment); ok {
			t.say("driver", "the volume is detached from %s", va.Spec.NodeName)
		}
	}}
	for _, informer := range []cache.SharedIndexInformer{
		c.Informers.Core().V1().Pods().Informer(),
		c.Informers.Storage().V1().VolumeAttachments().Informer(),
	} {
		_, err := informer.AddEventHandler(changes)
		c.Must(err)
	}
	return t
}

func describe(write lab.Write) string {
	switch {
	case write.Resource == "nodes" && !bytes.Contains(write.Body, []byte(corev1.TaintNodeOutOfService)):
		return "takes its taint off " + write.Name
	case write.Resource == "nodes":
		return "machine dead and kubelet silent: taints " + write.Name + " out of service"
	case write.Resource == "pods" && write.Verb == "delete":
		return "force-deletes " + write.Name
	case write.Resource == "pods":
		return "marks " + write.Name + " Failed"
	}
	return write.String()
}

func (t *timeline) changed(before, after any) {
	switch now := after.(type) {
	case *corev1.Pod:
		if before.(*corev1.Pod).Spec.NodeName != now.Spec.NodeName && now.Spec.NodeName != "" {
			t.say("kubernetes", "a new %s is scheduled to %s", now.Name, now.Spec.NodeName)
		}
	case *storagev1.VolumeAttachment:
		if !before.(*storagev1.VolumeAttachment).Status.Attached && now.Status.Attached {
			t.say("driver", "the volume is attached to %s", now.Spec.NodeName)
		}
	}
}

func (t *timeline) begin(title string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.began = time.Now()
	fmt.Printf("\n%s\n", title)
}

func (t *timeline) say(who, format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.began.IsZero() {
		fmt.Printf("%6.1f s  %-10s  %s\n", time.Since(t.began).Seconds(), who, fmt.Sprintf(format, args...))
	}
}

func (t *timeline) end(format string, args ...any) {
	t.say("result", format, args...)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.began = time.Time{}
}
