package sim

import (
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/test/lab/cloud"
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
	// hung means that it does nothing until its power is cut, though the cloud calls it running.
	hung bool

	// boots counts the starts after the first. Of changes between dead and alive, the last was at since.
	boots int
	since time.Time

	// The kubelet starts at bootedAt, and the CSI plugin and pods at readyAt.
	bootedAt, readyAt time.Time
	kubelet
	// pods holds the pods whose containers run, with when they stop, if they were asked to.
	pods map[types.UID]time.Time
	// mounts holds the mounted volumes, with when they are unmounted, if no pod needs them.
	mounts       map[*workload]time.Time
	mountRetries map[*workload]backOff
}

// addMachine makes a machine whose kubelet starts at once.
func (w *world) addMachine(node string) *machine {
	earlier := w.machineOf(node)
	m := &machine{
		node: node, power: cloud.Running, since: time.Now(),
		pods: map[types.UID]time.Time{}, mounts: map[*workload]time.Time{}, mountRetries: map[*workload]backOff{},
	}
	if earlier != nil {
		earlier.retired = true
	}
	if earlier != nil && w.ReusesIDs {
		w.shutDown(earlier, cloud.Terminated, 0)
		m.num, m.id = w.model.Recreate(earlier.num, cloud.Running).Num, earlier.id
	} else {
		m.num = w.model.AddMachine(cloud.Machine{Name: node, Tags: clusterTags}).Num
		m.id = strconv.FormatInt(m.num, 10)
	}
	m.bootIn(w, 0)
	w.machines = append(w.machines, m)
	return m
}

// bootIn sets when a new machine's kubelet starts.
func (m *machine) bootIn(w *world, delay time.Duration) {
	m.bootedAt = time.Now().Add(delay)
	m.readyAt = m.bootedAt.Add(w.dice("boot", m.id).between(shortestBoot, 2*shortestBoot))
}

// machineOf returns the machine that now has the node's name, or nil.
func (w *world) machineOf(node string) *machine {
	return find(w.machines, func(m *machine) bool { return m.node == node && !m.retired })
}

// machineWithID returns the latest machine to have the id, or nil for one of another cluster.
func (w *world) machineWithID(id string) *machine {
	for _, m := range slices.Backward(w.machines) {
		if m.id == id {
			return m
		}
	}
	return nil
}

func (w *world) machineNumbered(num int64) *machine {
	return find(w.machines, func(m *machine) bool { return m.num == num })
}

// numberOf is the cloud model's number for the machine that has the id now.
func (w *world) numberOf(id string) int64 {
	if m := w.machineWithID(id); m != nil {
		return m.num
	}
	return number(id)
}

func (w *world) idOf(num int64) string {
	if m := w.machineNumbered(num); m != nil {
		return m.id
	}
	return strconv.FormatInt(num, 10)
}

func find[T any](all []*T, is func(*T) bool) *T {
	if i := slices.IndexFunc(all, is); i >= 0 {
		return all[i]
	}
	return nil
}

func (w *world) setPower(m *machine, power cloud.Power) {
	w.log("machine %s of %s is %s", m.id, m.node, power)
	if power.Alive() != m.power.Alive() {
		m.since = time.Now()
	}
	m.power, m.nextAt, w.busy = power, time.Time{}, true
	w.model.SetPower(m.num, power)
	if !power.Alive() {
		m.kubelet, m.hung = kubelet{}, false
		clear(m.mountRetries)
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
		m.boots++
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
	w.stepThirdParties(m)
}

// working reports whether the kubelet runs and reaches the API server.
func (w *world) working(m *machine) bool {
	return m.power == cloud.Running && !m.retired && !m.hung && due(m.bootedAt) && !w.has(partition, m.id) && !w.has(apiAway, "")
}

func (m *machine) runs(pod types.UID) bool {
	_, running := m.pods[pod]
	return running
}
