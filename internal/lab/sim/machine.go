package sim

import (
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/internal/lab/cloud"
)

var clusterTags = map[string]string{"cluster": "sim"}

// machine is a virtual machine and the kubelet on it.
type machine struct {
	num  int64
	id   string
	node string
	// power becomes next at nextAt.
	power, next cloud.Power
	nextAt      time.Time
	// retired means that it has no kubelet, as another machine has taken its node name.
	retired bool

	// The kubelet starts at bootedAt, and the CSI plugin and pods at readyAt.
	bootedAt, readyAt   time.Time
	registered, plugged bool
	nextBeat            time.Time
	// pods holds the pods whose containers run, with when they stop, if they were asked to.
	pods map[types.UID]time.Time
	// mounts holds the mounted volumes, with when they are unmounted, if no pod needs them.
	mounts map[*workload]time.Time
}

func (w *world) addMachine(node string) *machine {
	for _, earlier := range w.machines {
		earlier.retired = earlier.retired || earlier.node == node
	}
	num := w.model.AddMachine(cloud.Machine{Name: node, Tags: clusterTags}).Num
	m := &machine{
		num: num, id: strconv.FormatInt(num, 10), node: node, power: cloud.Running, bootedAt: time.Now(),
		pods: map[types.UID]time.Time{}, mounts: map[*workload]time.Time{},
	}
	m.readyAt = m.bootedAt.Add(w.dice("boot", m.id).between(shortestBoot, 2*shortestBoot))
	w.machines = append(w.machines, m)
	return m
}

// machineOf returns the machine that now has the node's name, or nil.
func (w *world) machineOf(node string) *machine {
	return find(w.machines, func(m *machine) bool { return m.node == node && !m.retired })
}

// machineWithID returns nil for a machine of another cluster.
func (w *world) machineWithID(id string) *machine {
	return find(w.machines, func(m *machine) bool { return m.id == id })
}

func find[T any](all []*T, is func(*T) bool) *T {
	if i := slices.IndexFunc(all, is); i >= 0 {
		return all[i]
	}
	return nil
}

func (w *world) setPower(m *machine, power cloud.Power) {
	w.log("machine %s of %s is %s", m.id, m.node, power)
	m.power, m.nextAt, w.busy = power, time.Time{}, true
	w.model.SetPower(m.num, power)
	if !power.Alive() {
		m.registered, m.plugged, m.nextBeat = false, false, time.Time{}
		clear(m.pods)
		clear(m.mounts)
	}
}

// shutDown leaves the machine writing to its disks for a while, without a kubelet.
func (w *world) shutDown(m *machine, to cloud.Power, takes time.Duration) {
	switch {
	case m.power == cloud.Terminated:
	case takes == 0 || !m.power.Alive():
		w.setPower(m, to)
	default:
		w.setPower(m, cloud.Stopping)
		m.next, m.nextAt = to, time.Now().Add(takes)
	}
}

func (w *world) start(m *machine) {
	switch m.power {
	case cloud.Suspended:
		w.setPower(m, cloud.Running)
	case cloud.Stopped:
		d := w.dice("boot", m.id)
		w.setPower(m, cloud.Starting)
		m.next, m.nextAt = cloud.Running, time.Now().Add(d.between(0, shortestBoot/2))
		m.bootedAt = time.Now().Add(shortestBoot + pick(d, 0, d.between(0, shortestBoot)))
		if m.readyAt.Before(m.bootedAt) {
			m.readyAt = m.bootedAt
		}
	}
}

func (w *world) stepPower(m *machine) {
	if due(m.nextAt) {
		w.setPower(m, m.next)
	}
}

// working reports whether the kubelet runs and reaches the API server.
func (w *world) working(m *machine) bool {
	return m.power == cloud.Running && !m.retired && due(m.bootedAt) && !w.has(partition, m.id)
}

func (m *machine) runs(pod types.UID) bool {
	_, running := m.pods[pod]
	return running
}
