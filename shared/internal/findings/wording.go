package findings

import (
	"fmt"
	"strings"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/model"
)

// Few lists the first items, and counts the rest.
func Few(items []string) string {
	const most = 3
	listed := strings.Join(items[:min(len(items), most)], ", ")
	if len(items) > most {
		listed += fmt.Sprintf(" and %d more", len(items)-most)
	}
	return text.Plain(listed)
}

// HeldEvidence says where the cloud shows a disk.
func HeldEvidence(disk model.DiskRef, holder providers.Holder) string {
	switch {
	case holder.Machine == "":
		return fmt.Sprintf("the cloud shows disk %s attached, and does not say to what", disk.ID)
	case holder.Detaching:
		return fmt.Sprintf("the cloud shows disk %s still detaching from machine %s", disk.ID, holder.Machine)
	}
	return fmt.Sprintf("the cloud shows disk %s on machine %s", disk.ID, holder.Machine)
}
