package rest

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestThePauseGrowsAsTheAllowanceShrinksAndSparesAProof(t *testing.T) {
	const s = time.Second
	for _, test := range []struct {
		left        string
		given, want time.Duration
	}{
		{"", time.Hour, 0},
		{"900", time.Hour, 0},
		{"450", time.Hour, 4 * s},
		{"0", time.Hour, 8 * s},
		{"0", 15 * s, 3 * s},
		{"0", 10 * s, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			var budget Budget
			budget.note(http.Header{"Ratelimit-Limit": {"3600"}, "Ratelimit-Remaining": {test.left}})
			ctx, cancel := context.WithTimeout(t.Context(), test.given)
			defer cancel()
			if got := budget.Pause(ctx); got != test.want {
				t.Errorf("with %q left and %s to do it in, the pause is %s, want %s", test.left, test.given, got, test.want)
			}
		})
	}
}
