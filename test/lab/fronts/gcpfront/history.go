package gcpfront

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

// A list that filters out more than freelyFiltered items is charged for them all,
// against filterQuota. Google's renews each minute; no test lasts so long.
const (
	freelyFiltered = 10_000
	filterQuota    = 750_000
)

func (f *Front) listOperations(r *http.Request) (object, *refusal) {
	admits, refused := parseFilter(r, "status")
	if refused != nil {
		return nil, refused
	}
	items, old := f.operationsIn(r.PathValue("zone")), f.currentQuirks().OldOperations
	switch order := r.FormValue("orderBy"); {
	case order == "":
	case order != "creationTimestamp desc" || r.FormValue("filter") != "":
		return nil, &refusal{http.StatusBadRequest, "invalid", "Invalid value for field 'orderBy'. Specifying both a list filter and sort order is not currently supported."}
	default:
		slices.SortStableFunc(items, func(a, b object) int { return strings.Compare(b["insertTime"].(string), a["insertTime"].(string)) })
	}
	all := len(items) + old
	items = slices.DeleteFunc(items, func(item object) bool { return !admits(item["status"].(string)) })
	if !admits(statusOf(true)) {
		old = 0
	}
	admitted := len(items) + old
	if !f.chargeFilter(all - admitted) {
		return nil, &refusal{http.StatusForbidden, "rateLimitExceeded", "Quota exceeded for quota metric 'Filtered list cost overhead'."}
	}

	from, _ := strconv.Atoi(r.FormValue("pageToken"))
	size, _ := strconv.Atoi(r.FormValue("maxResults"))
	to := min(from+cmp.Or(size, PageSize), admitted)
	var page []object
	for i := from; i < to; i++ {
		if i < len(items) {
			page = append(page, items[i])
		} else {
			page = append(page, f.operationOn(cloud.Machine{Name: "old"}, fmt.Sprint("operation-old-", i), "insert", time.Now().Add(-24*time.Hour), true))
		}
	}
	reply := object{"kind": "compute#operationList", "items": page}
	if to < admitted {
		reply["nextPageToken"] = strconv.Itoa(to)
	}
	return reply, nil
}

func (f *Front) operationsIn(zone string) (items []object) {
	if f.model.WrongAccount() {
		return nil
	}
	for _, operation := range f.model.Operations() {
		if zoneOf(f.targetOf(operation).Zone) == zone {
			items = append(items, f.renderOperation(operation))
		}
	}
	for _, operation := range f.model.PowerOperations() {
		if machine, _ := f.model.Machine(operation.Machine); zoneOf(machine.Zone) == zone {
			items = append(items, f.renderPower(operation))
		}
	}
	return items
}

func (f *Front) chargeFilter(filteredOut int) (allowed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if filteredOut <= freelyFiltered {
		return true
	}
	f.filteredOut += filteredOut
	return f.filteredOut <= filterQuota
}
