package oncall

import (
	"maps"
	"slices"
	"time"

	"github.com/unmoor/unmoor/internal/app/news"
	"github.com/unmoor/unmoor/shared"
	"github.com/unmoor/unmoor/shared/report"
)

// standing holds, by key, the findings that no later look has missed.
type standing map[string]sighting

type sighting struct {
	report.Finding
	seen time.Time
	// swept means that a sweep has seen it.
	swept bool
}

// follow takes an update, and returns its news.
func (s standing) follow(update shared.Update) news.News {
	latest := news.Of(update.Report, update.Sweep)
	fates, covered := latest.Fates(), map[string]bool{}
	if !news.Hides(latest.Findings) {
		for _, node := range update.Nodes {
			covered[node] = true
		}
	}
	for key, earlier := range s {
		switch fate := fates.Of(key, news.Subject(earlier.Finding), earlier.Outcome); {
		case fate == news.Reported:
		case update.Sweep:
			delete(s, key)
		case earlier.within(covered):
			latest.Gone = append(latest.Gone, key)
			delete(s, key)
		case fate == news.Overtaken:
			delete(s, key)
		}
	}
	for _, f := range latest.Findings {
		if key := f.Key(); news.Over(f) {
			delete(s, key)
		} else {
			s[key] = sighting{Finding: f, seen: time.Now(), swept: update.Sweep || s[key].swept}
		}
	}
	return latest
}

// within reports whether a pass over those nodes would have found it again.
func (s sighting) within(covered map[string]bool) bool {
	subject := news.Subject(s.Finding)
	if subject.Kind == "Node" {
		return covered[subject.Name]
	}
	// A sweep sees more of a pod or a volume than a pass over their nodes does.
	if len(covered) == 0 || s.swept && s.Code != report.BrakeEngaged {
		return false
	}
	nodes := slices.DeleteFunc(slices.Clone(s.Objects), func(o report.Object) bool { return o.Kind != "Node" })
	return (len(nodes) > 0 || s.CloudUnread()) && !slices.ContainsFunc(nodes, func(o report.Object) bool { return !covered[o.Name] })
}

// dropOlder leaves what was last seen before another replica's sweep to that replica.
// Only this one knows of its own repairs, which it follows for up to an hour.
func (s standing) dropOlder(age time.Duration) {
	maps.DeleteFunc(s, func(_ string, each sighting) bool {
		return time.Since(each.seen) > age && (!news.Tried(each.Finding) || time.Since(each.seen) > time.Hour)
	})
}

func (s standing) findings() (all []report.Finding) {
	for _, each := range s {
		all = append(all, each.Finding)
	}
	return all
}
