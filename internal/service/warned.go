package service

import (
	"sync"

	"github.com/unmoor/unmoor/shared/report"
)

// warned holds the findings that have needed a person since the last sweep.
type warned struct {
	mu   sync.Mutex
	seen map[warning]bool
}

type warning struct {
	code    report.Code
	subject report.Object
}

// note reports whether a finding has begun to need a person, as a brief silence
// does when it lasts.
func (w *warned) note(result report.Report, swept bool) (news bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if swept || w.seen == nil {
		w.seen = map[warning]bool{}
	}
	for _, finding := range result.Findings {
		if finding.NeedsPerson() && len(finding.Objects) > 0 {
			key := warning{finding.Code, finding.Objects[0]}
			news, w.seen[key] = news || !w.seen[key], true
		}
	}
	return news
}
