package azure

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Azure refills each VM's allowance by 12 reads a minute, which the CSI driver and the
// cloud controller need too. No minute has more than 12 of ours, nor a long wait more than 4.
const (
	vmReadsAtOnce = 8
	vmReadsEvery  = 15 * time.Second
)

// budget rations the reads of each VM by its id. Lists do not count against a VM.
type budget struct {
	mu     sync.Mutex
	vms    map[vmRef]*rate.Limiter
	tidied time.Time
}

// spend reports whether the VM may be read now.
func (b *budget) spend(ref vmRef) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.vms == nil {
		b.vms = map[vmRef]*rate.Limiter{}
	}
	if time.Since(b.tidied) > time.Minute {
		maps.DeleteFunc(b.vms, func(_ vmRef, left *rate.Limiter) bool { return left.Tokens() >= vmReadsAtOnce })
		b.tidied = time.Now()
	}
	if b.vms[ref] == nil {
		b.vms[ref] = rate.NewLimiter(rate.Every(vmReadsEvery), vmReadsAtOnce)
	}
	return b.vms[ref].Allow()
}

// refund is for a VM that does not exist, and so has no allowance to protect.
func (b *budget) refund(ref vmRef) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.vms, ref)
}
