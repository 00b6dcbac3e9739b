package gcpfront

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// PageSize is the most items in one reply.
const PageSize = 500

var filterSyntax = regexp.MustCompile(`^(\w+) (eq|ne) "(.*)"$`)

// parseFilter reads the API's regular-expression filters on one field.
func parseFilter(r *http.Request, field string) (admits func(string) bool, refused *refusal) {
	filter := r.FormValue("filter")
	if filter == "" {
		return func(string) bool { return true }, nil
	}
	if parts := filterSyntax.FindStringSubmatch(filter); parts != nil && parts[1] == field {
		if pattern, err := regexp.Compile("^(?:" + parts[3] + ")$"); err == nil {
			return func(value string) bool { return pattern.MatchString(value) == (parts[2] == "eq") }, nil
		}
	}
	return nil, &refusal{http.StatusBadRequest, "invalid", "Invalid value for field 'filter'. Invalid list filter expression."}
}

type entry struct {
	scope, name string
	render      func() object
}

func (f *Front) listInstances(r *http.Request) (object, *refusal) {
	held := f.disksByHolder()
	var entries []entry
	for _, machine := range f.machines() {
		entries = append(entries, entry{machineScope(machine), machine.Name, func() object { return renderInstance(machine, held[machine.Num]) }})
	}
	return f.aggregate(r, "instance", entries)
}

func (f *Front) listDisks(r *http.Request) (object, *refusal) {
	var entries []entry
	for _, disk := range f.disks() {
		entries = append(entries, entry{diskScope(disk), disk.Name, func() object { return f.renderDisk(disk) }})
	}
	return f.aggregate(r, "disk", entries)
}

// aggregate serves one page of a list across zones. An unreachable zone does
// not fail the call: its items are just not there.
func (f *Front) aggregate(r *http.Request, kind string, entries []entry) (object, *refusal) {
	admits, refused := parseFilter(r, "name")
	if refused != nil {
		return nil, refused
	}
	scopes := object{"zones/europe-west1-b": object{"warning": object{"code": "NO_RESULTS_ON_PAGE"}}}
	reply := object{"kind": "compute#" + kind + "AggregatedList", "items": scopes}
	zones, _ := f.limits()
	var unreachable []string
	for _, zone := range zones {
		unreachable = append(unreachable, "zones/"+zone)
		scopes["zones/"+zone] = object{"warning": object{"code": "UNREACHABLE"}}
		reply["unreachables"] = unreachable
	}

	cursor := func(e entry) string { return e.name + " " + e.scope }
	after := r.FormValue("pageToken")
	entries = slices.DeleteFunc(entries, func(e entry) bool {
		return !admits(e.name) || cursor(e) <= after || slices.Contains(unreachable, e.scope)
	})
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(cursor(a), cursor(b)) })
	if len(entries) > PageSize {
		entries = entries[:PageSize]
		reply["nextPageToken"] = cursor(entries[PageSize-1])
	}
	byScope := map[string][]object{}
	for _, e := range entries {
		byScope[e.scope] = append(byScope[e.scope], e.render())
	}
	for scope, items := range byScope {
		scopes[scope] = object{kind + "s": items}
	}
	return reply, nil
}
