package awsfront

import (
	"fmt"
	"maps"
	"math"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
)

const maxFilterValues = 200

// listing is the part of a Describe request that says which resources to list.
type listing struct {
	ids        []string
	filters    map[string][]string
	hidden     bool
	from, size int
}

func (v view) parseListing(form url.Values, idParameter string, maxPage int, knownFilters ...string) (listing, *refusal) {
	l := listing{ids: numbered(form, idParameter), filters: map[string][]string{}, size: math.MaxInt32}
	l.hidden = v.empty || v.Managed && len(l.ids) == 0 && form.Get("IncludeManagedResources") != "true"
	values := 0
	for i := 1; form.Has(fmt.Sprintf("Filter.%d.Name", i)); i++ {
		name := form.Get(fmt.Sprintf("Filter.%d.Name", i))
		if !slices.Contains(knownFilters, name) {
			return l, badRequest("InvalidParameterValue", "The filter '%s' is invalid", name)
		}
		l.filters[name] = numbered(form, fmt.Sprintf("Filter.%d.Value", i))
		values += len(l.filters[name])
	}
	if values > maxFilterValues {
		return l, badRequest("FilterLimitExceeded", "The maximum number of filter values specified on a single call is %d", maxFilterValues)
	}
	if form.Has("MaxResults") {
		size, err := strconv.Atoi(form.Get("MaxResults"))
		if err != nil || size < 5 {
			return l, badRequest("InvalidParameterValue", "Value for parameter maxResults is invalid")
		}
		if len(l.ids) > 0 {
			return l, badRequest("InvalidParameterCombination", "The parameter %s cannot be used with the parameter maxResults", idParameter)
		}
		l.size = min(size, maxPage)
		if v.PageSize > 0 {
			l.size = min(l.size, v.PageSize)
		}
	}
	if form.Has("NextToken") {
		var err error
		if l.from, err = strconv.Atoi(form.Get("NextToken")); err != nil || l.from < 0 {
			return l, badRequest("InvalidPaginationToken", "The pagination token is not valid")
		}
	}
	return l, nil
}

func numbered(form url.Values, prefix string) (values []string) {
	for i := 1; form.Has(fmt.Sprintf("%s.%d", prefix, i)); i++ {
		values = append(values, form.Get(fmt.Sprintf("%s.%d", prefix, i)))
	}
	return values
}

// matcher tells whether a resource passes the filters, wildcards included.
func (l listing) matcher(idFilter string) func(id string, tags map[string]string) bool {
	byID, byKey := anyOf(l.filters[idFilter]), anyOf(l.filters["tag-key"])
	named := anyOf(l.ids)
	return func(id string, tags map[string]string) bool {
		return !l.hidden && named(id) && byID(id) &&
			(l.filters["tag-key"] == nil || slices.ContainsFunc(slices.Collect(maps.Keys(tags)), byKey))
	}
}

func anyOf(patterns []string) func(string) bool {
	exact := map[string]bool{}
	var wild []string
	for _, pattern := range patterns {
		exact[pattern] = true
		if strings.ContainsAny(pattern, "*?") {
			wild = append(wild, pattern)
		}
	}
	return func(value string) bool {
		return len(patterns) == 0 || exact[value] || slices.ContainsFunc(wild, func(pattern string) bool {
			matched, _ := path.Match(pattern, value)
			return matched
		})
	}
}

func page[T any](l listing, all []T) (items []T, nextToken string) {
	items = all[min(l.from, len(all)):]
	if len(items) > l.size {
		return items[:l.size], strconv.Itoa(l.from + l.size)
	}
	return items, ""
}
