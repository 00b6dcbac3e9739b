package numbered

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/unmoor/unmoor/providers"
)

func TestAFreeDiskIsReadAgainOnceAfterItsAttachHasEnded(t *testing.T) {
	var reader BusyReader
	operations := func() ([]Operation, error) { return []Operation{{ID: 7, Disk: "2", Attach: true, Ended: true}}, nil }
	for _, want := range []int{2, 1} {
		reads := 0
		disks, err := reader.Read(t.Context(), providers.Query{}, operations,
			func(context.Context, providers.Query) (map[providers.DiskID]providers.Disk, error) {
				reads++
				return map[providers.DiskID]providers.Disk{"2": {ID: "2"}}, nil
			})
		if err != nil || reads != want || len(disks) != 1 || disks["2"].Busy {
			t.Errorf("%d reads give %+v, %v; want %d reads of an idle disk", reads, disks, err, want)
		}
	}
}

func TestTheHolderIsReadAgainAfterASlowCheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		moves := time.Now().Add(time.Second)
		toDisk := func(int64) providers.Disk {
			if time.Now().After(moves) {
				return providers.Disk{Holders: []providers.Holder{{Machine: "9"}}}
			}
			return providers.Disk{Holders: []providers.Holder{{Machine: "1"}}}
		}
		request := providers.Detach{Disk: providers.Disk{ID: "2"}, Machine: providers.Machine{ID: "1"}}
		_, err := ConfirmDetach(t.Context(), (&shelf{ids: span(2, 1)}).collection(50), request, toDisk, func() error {
			time.Sleep(3 * time.Second)
			return nil
		})
		if !errors.Is(err, providers.ErrNotDone) {
			t.Errorf("the disk has moved, and ConfirmDetach = %v", err)
		}
	})
}
