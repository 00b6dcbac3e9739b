package service

import "github.com/unmoor/unmoor/shared/report"

// warned holds the findings that have needed a person since the last sweep.
type warned struct {
	seen map[string]bool
}

// note reports whether a finding has begun to need a person, as a brief silence
// does when it lasts.
func (w *warned) note(result report.Report, swept bool) (news bool) {
	if swept || w.seen == nil {
		w.seen = map[string]bool{}
	}
	for _, finding := range result.Findings {
		if finding.NeedsPerson() {
			key := finding.Key()
			news, w.seen[key] = news || !w.seen[key], true
		}
	}
	return news
}
