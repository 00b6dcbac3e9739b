package scenarios

import (
	"testing"
	"time"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/tools"
)

// busyMachine is added to what a trial wants. The benchmark has the true times.
const busyMachine = 45 * time.Second

// TestRun plays the trials. They mostly wait, so all series go side by side.
func TestRun(t *testing.T) {
	t.Parallel()
	if _, err := tools.Build("cmd/unmoor"); err != nil {
		t.Fatal(err)
	}
	clusters := newPool(t, len(AllSeries))
	defer clusters.Wait()
	for _, series := range AllSeries {
		clusters.run(series.Name, func(t *testing.T) {
			series.Play(lab.Start(t).AddCloud(vendors["hetzner"]), func(each Trial, play func(lab.T) time.Duration) {
				t.Run(each.Name, func(t *testing.T) {
					took := play(t)
					if t.Logf("took %.1f s", took.Seconds()); each.Wanted > 0 && took > each.Wanted+busyMachine {
						t.Errorf("want at most %s", each.Wanted)
					}
				})
			})
		})
	}
}
