package render

import (
	"fmt"

	"github.com/unmoor/unmoor/shared/report"
)

// Checks gives each of the doctor's checks, with the fix for those that need one.
func Checks(checks []report.Check) string {
	var out string
	for _, check := range checks {
		out += wrap(fmt.Sprintf("%-8s ", check.Health), check.Name+": "+check.Detail)
		if check.Fix != "" {
			out += wrap("    fix: ", check.Fix)
		}
	}
	return out
}
