package numbered

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/unmoor/unmoor/providers"
)

// Operation is something that the cloud does, or has lately done, to a volume.
type Operation struct {
	ID int64
	// Disk and Machine are empty where the cloud's record does not name them.
	Disk           providers.DiskID
	Machine        providers.MachineID
	Attach, Detach bool
	Ended          bool
}

// BusyReader reads disks together with their operations. The zero value is ready to use.
//
// It sends both reads at once, to take one round trip. An attach can end between
// the two, so that its disk shows as free and its operation as over. Such a disk
// is read again, unless an earlier read had already seen that attach ended.
type BusyReader struct {
	ended atomic.Pointer[map[int64]bool]
}

// Read answers a query's disks with Busy and Detaching set. The operations must
// include those that have just ended. If they cannot be read, it returns no disk.
func (b *BusyReader) Read(
	ctx context.Context, query providers.Query, readOperations func() ([]Operation, error),
	readDisks func(context.Context, providers.Query) (map[providers.DiskID]providers.Disk, error),
) (map[providers.DiskID]providers.Disk, error) {
	var (
		endedBefore map[int64]bool
		disks       map[providers.DiskID]providers.Disk
		diskErr     error
		reading     sync.WaitGroup
	)
	if known := b.ended.Load(); known != nil {
		endedBefore = *known
	}
	reading.Go(func() { disks, diskErr = readDisks(ctx, query) })
	operations, err := readOperations()
	reading.Wait()
	if err != nil {
		return nil, err
	}

	ended := map[int64]bool{}
	var doubtful []providers.DiskID
	for _, op := range operations {
		if op.Attach && op.Ended {
			ended[op.ID] = true
			if disk, read := disks[op.Disk]; read && !disk.NotFound && len(disk.Holders) == 0 && !endedBefore[op.ID] {
				doubtful = append(doubtful, op.Disk)
				delete(disks, op.Disk)
			}
		}
	}
	b.ended.Store(&ended)
	if len(doubtful) > 0 {
		again, err := readDisks(ctx, providers.Query{Disks: doubtful})
		maps.Copy(disks, again)
		if diskErr == nil {
			diskErr = err
		}
	}
	markBusy(disks, slices.DeleteFunc(slices.Clone(operations), func(op Operation) bool { return op.Ended }))
	return disks, diskErr
}

// markBusy also counts an operation on a disk's holder, since that locks the whole machine.
func markBusy(disks map[providers.DiskID]providers.Disk, running []Operation) {
	for id, disk := range disks {
		for _, op := range running {
			disk.Busy = disk.Busy || op.Disk == disk.ID
			for i, holder := range disk.Holders {
				disk.Busy = disk.Busy || op.Machine == holder.Machine
				disk.Holders[i].Detaching = holder.Detaching || op.Detach && op.Disk == disk.ID
			}
		}
		disks[id] = disk
	}
}
