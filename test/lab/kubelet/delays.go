package kubelet

import "time"

// Delays are the ways in which a real kubelet is slow. With the zero value it does
// all at once, which keeps short the tests that depend on none of them.
type Delays struct {
	// StatusPeriod is the tick on which volumesInUse is reported. A mount waits for it.
	StatusPeriod time.Duration
	// MountBackOff is the longest wait between failing mounts, which doubles from 0.5 s.
	MountBackOff time.Duration
	// FirstLease is how long a new Node has no Lease.
	FirstLease time.Duration
	// Plugin is how long after each boot the node has no CSI id.
	Plugin time.Duration
	// PodStatus is how long after a boot the pods keep their old statuses.
	PodStatus time.Duration
	// LeaseAfterPartition and ReadyAfterPartition count from the partition's end.
	LeaseAfterPartition, ReadyAfterPartition time.Duration
}

// Lifelike gives a kubelet the delays that were measured on real ones of Kubernetes 1.34.
func Lifelike(config *Config) {
	config.Delays = Delays{
		StatusPeriod: 10 * time.Second, MountBackOff: 122 * time.Second,
		FirstLease: 10 * time.Second, Plugin: 3 * time.Second, PodStatus: time.Second,
		LeaseAfterPartition: 5 * time.Second, ReadyAfterPartition: 22 * time.Second,
	}
}

// schedule is when each of a kubelet's jobs is next allowed.
type schedule struct{ lease, plugin, pods, ready time.Time }

func due(moment time.Time) bool { return !time.Now().Before(moment) }
