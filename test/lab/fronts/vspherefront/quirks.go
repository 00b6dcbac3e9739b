package vspherefront

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// Quirks are the states of a vCenter that the model has no word for. Maps are
// keyed by a machine's or disk's Num, and are never nil.
type Quirks struct {
	// NodeIDsAreNames makes NodeID answer as drivers up to v2.4 do.
	NodeIDsAreNames bool
	// UUID replaces a VM's BIOS uuid.
	UUID map[int64]string
	// Invisible hides a VM from the user. Its disks still name it as holder.
	Invisible map[int64]bool
	// EditVM changes a VM each time that it is made from the model.
	EditVM map[int64]func(*mo.VirtualMachine)
	// Unregistered takes a disk out of CNS, and leaves it on its datastore.
	Unregistered map[int64]bool
	// HolderFault is the datastore's answer when asked who holds a disk.
	HolderFault map[int64]types.BaseMethodFault
	// NoAssociations makes the datastore name no holder for a disk.
	NoAssociations map[int64]bool
	// ClusterID gives a disk that the driver made to another cluster.
	ClusterID map[int64]string
	// FileVolumes is how many file shares CNS lists beside the disks.
	FileVolumes int
	// Denied holds the privileges that the user lacks.
	Denied map[string]bool
	// LateFault is how a detach fails when the model fails it late.
	LateFault types.BaseMethodFault
}

func newQuirks() Quirks {
	return Quirks{
		UUID: map[int64]string{}, Invisible: map[int64]bool{}, EditVM: map[int64]func(*mo.VirtualMachine){},
		Unregistered: map[int64]bool{}, HolderFault: map[int64]types.BaseMethodFault{}, NoAssociations: map[int64]bool{},
		ClusterID: map[int64]string{}, Denied: map[string]bool{}, LateFault: &types.ResourceInUse{},
	}
}

// Edit changes the quirks.
func (f *Front) Edit(edit func(*Quirks)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	edit(&f.quirks)
}

// ExpireLogins ends every login, as vCenter's idle timeout or a restart does.
func (f *Front) ExpireLogins() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for key := range f.expired {
		f.expired[key] = true
	}
}

func (f *Front) unlessExpired(cookie func(*simulator.Context) string) func(*simulator.Context) string {
	return func(ctx *simulator.Context) string {
		key := cookie(ctx)
		if f.expired[key] {
			return ""
		}
		f.expired[key] = false
		return key
	}
}

// authorizationManager replaces the simulator's, which grants everything.
type authorizationManager struct {
	mo.AuthorizationManager
	front *Front
}

func (m *authorizationManager) HasPrivilegeOnEntity(request *types.HasPrivilegeOnEntity) soap.HasFault {
	var granted []bool
	for _, privilege := range request.PrivId {
		granted = append(granted, !m.front.quirks.Denied[privilege])
	}
	return &methods.HasPrivilegeOnEntityBody{Res: &types.HasPrivilegeOnEntityResponse{Returnval: granted}}
}

const volumePrefix = "d15c0a1b-2c3d-4e5f-"

func (f *Front) biosUUID(num int64) string {
	if uuid, ok := f.quirks.UUID[num]; ok {
		return uuid
	}
	return "4201ab0c-5d6e-7f80-" + uuidTail(num)
}

func volumeID(num int64) string { return volumePrefix + uuidTail(num) }

func uuidTail(num int64) string { return fmt.Sprintf("%04x-%012x", num>>48, num&(1<<48-1)) }

// diskNum returns zero for an id that is not one of this front's.
func diskNum(id string) int64 {
	tail, ok := strings.CutPrefix(id, volumePrefix)
	num, err := strconv.ParseInt(strings.Replace(tail, "-", "", 1), 16, 64)
	if !ok || err != nil {
		return 0
	}
	return num
}
