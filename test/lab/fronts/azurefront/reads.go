package azurefront

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

func notFound(code string) reply {
	return refuse(http.StatusNotFound, code, "The resource was not found.")
}

// page goes on after the last item that was sent, so a deletion shifts nothing.
func page[T any](f *Front, r *http.Request, all []T, key func(T) (num int64, name string), render func(T) object) reply {
	query, hidden := r.URL.Query(), f.currentQuirks().Hidden
	after, _ := strconv.ParseInt(query.Get("$skiptoken"), 10, 64)
	items := []object{}
	for _, item := range all {
		num, name := key(item)
		if num <= after || slices.Contains(hidden, name) {
			continue
		}
		if len(items) == PageSize {
			return ok(object{"value": items, "nextLink": f.server.URL + r.URL.Path + "?" + query.Encode()})
		}
		items = append(items, render(item))
		query.Set("$skiptoken", strconv.FormatInt(num, 10))
	}
	return ok(object{"value": items})
}

func machineKey(machine cloud.Machine) (int64, string) { return machine.Num, machine.Name }

// machinesAt returns the machines of the scale set that the request names, or those outside any.
func (f *Front) machinesAt(r *http.Request) (machines []cloud.Machine, exists bool) {
	switch set := r.PathValue("set"); {
	case set == "" && f.uniform:
		return nil, true
	case set != "" && (!f.uniform || set != ScaleSet):
		return nil, false
	}
	return f.account.Machines(), true
}

func (f *Front) onVM(answer func(*http.Request, cloud.Machine) reply) handler {
	return func(r *http.Request) reply {
		machines, exists := f.machinesAt(r)
		i := slices.IndexFunc(machines, func(m cloud.Machine) bool { return strings.EqualFold(f.place(m), r.PathValue("vm")) })
		switch {
		case !exists:
			return notFound("ParentResourceNotFound")
		case i >= 0 && slices.Contains(f.currentQuirks().Hidden, machines[i].Name):
			return failures[cloud.Forbidden]
		case i >= 0:
			return answer(r, machines[i])
		case r.PathValue("set") == "":
			return notFound("ResourceNotFound")
		case strings.Trim(r.PathValue("vm"), "0123456789") != "":
			return refuse(http.StatusBadRequest, "InvalidParameter", "The instanceId must be a number.")
		case r.Method == http.MethodGet:
			return notFound("NotFound")
		}
		return refuse(http.StatusBadRequest, "InvalidParameter", "The provided instanceId is not an active Virtual Machine Scale Set VM instanceId.")
	}
}

func expanded(r *http.Request) bool { return r.URL.Query().Get("$expand") == "instanceView" }

func (f *Front) getVM(r *http.Request, machine cloud.Machine) reply {
	if !f.SpendReads(machine, 1) {
		return failures[cloud.RateLimited]
	}
	view := f.view()
	return ok(view.vm(view.machines[machine.Num], expanded(r)))
}

func (f *Front) listVMs(r *http.Request) reply {
	machines, exists := f.machinesAt(r)
	if !exists {
		return notFound("ParentResourceNotFound")
	}
	// The SDK's docs ask for a filter here, and the one reply on record without it is an empty list.
	if expanded(r) && r.PathValue("set") == "" && len(machines) > 0 {
		return refuse(http.StatusBadRequest, "BadRequest", "The instance view can be expanded only with a scale set's filter.")
	}
	view := f.view()
	return page(f, r, machines, machineKey, func(m cloud.Machine) object { return view.vm(m, expanded(r)) })
}

func (f *Front) listStatuses(r *http.Request) reply {
	if f.currentQuirks().NoStatusList {
		return failures[cloud.Forbidden]
	}
	machines, _ := f.machinesAt(r)
	view := f.view()
	return page(f, r, machines, machineKey, func(m cloud.Machine) object {
		whole := view.vm(m, r.URL.Query().Get("statusOnly") == "true")
		properties := whole["properties"].(object)
		whole["properties"] = object{"vmId": properties["vmId"], "instanceView": properties["instanceView"]}
		return whole
	})
}

func (f *Front) listScaleSets(*http.Request) reply {
	sets := []object{}
	if f.uniform {
		sets = append(sets, object{
			"id": inGroup(Group, "virtualMachineScaleSets/"+ScaleSet), "name": ScaleSet, "location": Location,
			"properties": object{"orchestrationMode": "Uniform", "provisioningState": "Succeeded"},
		})
	}
	return ok(object{"value": sets})
}

func (f *Front) diskNamed(name string) (cloud.Disk, bool) {
	for _, disk := range f.account.Disks() {
		if strings.EqualFold(disk.Name, name) {
			return disk, true
		}
	}
	return cloud.Disk{}, false
}

func (f *Front) getDisk(r *http.Request) reply {
	disk, found := f.diskNamed(r.PathValue("disk"))
	switch {
	case !found:
		return notFound("ResourceNotFound")
	case slices.Contains(f.currentQuirks().Hidden, disk.Name):
		return failures[cloud.Forbidden]
	}
	return ok(f.view().disk(disk))
}

func (f *Front) listDisks(r *http.Request) reply {
	return page(f, r, f.account.Disks(), func(d cloud.Disk) (int64, string) { return d.Num, d.Name }, f.view().disk)
}
