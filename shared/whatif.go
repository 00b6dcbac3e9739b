package shared

import (
	"github.com/unmoor/unmoor/shared/internal/whatif"
	"github.com/unmoor/unmoor/shared/report"
)

// WhatIf predicts which pods with volumes would not run again if machines died: that of a
// "Node", all those of a "Zone" at once or, for a subject with no kind, each node's in turn.
// A namespace narrows the pods that are reported. An error means that the subject was not found.
func (s *Snapshot) WhatIf(subject report.Object) (report.WhatIf, error) {
	return whatif.Predict(s.cluster, subject)
}
