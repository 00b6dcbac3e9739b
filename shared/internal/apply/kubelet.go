package apply

import (
	"context"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/sleep"
	"github.com/unmoor/unmoor/shared/internal/batch"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/proof"
)

// longestUnwatched is how long a deleted Node's name may go unread. In more, a new machine
// could register under it, start pods and be deleted too, and leave no heartbeat behind.
const longestUnwatched = 15 * time.Second

type kubelet struct {
	node  *corev1.Node
	lease *coordinationv1.Lease
}

// kubeletWitness is a repair's reads of one node. The repair's lock guards asked and gap.
type kubeletWitness struct {
	reads batch.Group[struct{}, kubelet]
	// asked is when the latest read that found the kubelet silent began.
	asked time.Time
	// gap means that two such reads were more than longestUnwatched apart.
	gap bool
}

func (r *repair) stillSilent(ctx context.Context, death *proof.Death) error {
	if death.Node == "" {
		return nil
	}
	witness, asked := r.witnessOf(death), time.Now()
	seen, err := witness.reads.Do(ctx, struct{}{})
	if err != nil {
		return err
	}
	if dissent := death.KubeletDissents(seen.node, seen.lease); dissent != "" {
		return halted(dissent)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	witness.gap = witness.gap || time.Since(witness.asked) > longestUnwatched
	if asked.After(witness.asked) {
		witness.asked = asked
	}
	return nil
}

// lostSightOf concerns only a deleted Node. One that stays shows any later kubelet in its Lease.
func (r *repair) lostSightOf(death *proof.Death) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return death.Node != "" && death.NodeUID == "" && r.kubelets[death.Node].gap
}

// watchKubelet calls onReturn if a tainted node shows life before ctx ends. A
// step would notice too, but may first wait a minute for the driver or the cloud.
func (r *repair) watchKubelet(ctx context.Context, onReturn func()) {
	const every = 2 * time.Second
	i := slices.IndexFunc(r.finding.Steps, func(step plan.Step) bool { return step.Death != nil && step.Death.NodeUID != "" })
	for i >= 0 && sleep.For(ctx, every) == nil {
		if is[halted](r.stillSilent(ctx, r.finding.Steps[i].Death)) {
			onReturn()
			return
		}
	}
}

func (r *repair) witnessOf(death *proof.Death) *kubeletWitness {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := death.Node
	if r.kubelets[name] == nil {
		r.kubelets[name] = &kubeletWitness{asked: death.Seen}
		r.kubelets[name].reads.Read = func(ctx context.Context, _ struct{}) (seen kubelet, err error) {
			if seen.node, err = r.kube.Nodes().Get(ctx, name); err == nil {
				seen.lease, err = r.kube.NodeLeases().Get(ctx, name)
			}
			return seen, err
		}
	}
	return r.kubelets[name]
}
