package shared

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/decide"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/reconcile"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

const checkTimeout = 20 * time.Second

// Checkup tries, writing nothing, what a repair needs of the clouds, of the nodes'
// ids and of the pause. An error means that the cluster could not be read.
func (e *Engine) Checkup(ctx context.Context) ([]report.Check, error) {
	seen := e.reconciler.Inspect(ctx)
	c := seen.Cluster
	if c == nil {
		return nil, seen.Err
	}
	var checks []report.Check
	for _, cloud := range reconcile.Checked(c).Clouds {
		sight := decide.CheckSight(c, seen.Plan, cloud)
		if checks = append(checks, sight); sight.Health != report.Broken {
			checks = append(checks, e.checkDetach(ctx, c, cloud))
			if e.reconciler.Policy.Fence.After > 0 {
				checks = append(checks, e.checkPower(ctx, c, cloud))
			}
		}
	}
	if len(checks) == 0 {
		checks = append(checks, decide.NoCloud(c))
	}
	return slices.Concat(checks, decide.CheckIDs(c, seen.Plan), []report.Check{e.checkPause(c.Snapshot)}), nil
}

// checkDetach asks about a few disks, since a right may be limited by tag or by disk.
func (e *Engine) checkDetach(ctx context.Context, c *model.Cluster, cloud string) report.Check {
	check := report.Check{Name: cloud + " detach", Health: report.Doubtful}
	docs := "docs/clouds/" + cloud + ".md"
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	client, err := e.observer.Clouds[cloud].Client(ctx)
	checker, can := client.(providers.DetachChecker)
	requests := sampleDetaches(c, cloud)
	switch {
	case err == nil && !can:
		check.Detail, check.Fix = "This cloud cannot tell whether a detach is allowed without making one.", "Compare the credentials' permissions with "+docs+"."
		return check
	case err == nil && len(requests) == 0:
		check.Detail, check.Fix = "No disk is attached, so there is none to ask about.", "Run this again when a pod uses a volume."
		return check
	}
	var asked []string
	for _, request := range requests {
		if err == nil {
			err = checker.CheckDetach(ctx, request)
			asked = append(asked, string(request.Disk.ID))
		}
	}
	switch {
	case err == nil:
		check.Health, check.Detail = report.Healthy, "The cloud would allow the detach of "+strings.Join(asked, ", ")+"."
	case errors.Is(err, providers.ErrCredentials):
		check.Health, check.Detail, check.Fix = report.Broken, text.Plain(err.Error()), "Grant the permission to detach, as "+docs+" describes."
	default:
		check.Detail, check.Fix = "The cloud gave no clear answer: "+text.Plain(err.Error()), "Run this again, or compare the permissions with "+docs+"."
	}
	return check
}

func sampleDetaches(c *model.Cluster, cloud string) []providers.Detach {
	const sample = 3
	var requests []providers.Detach
	for _, volume := range c.Volumes {
		disk, _ := c.Disk(volume.Disk)
		if volume.Disk.Cloud != cloud || len(disk.Holders) == 0 || len(volume.Attachments) == 0 || len(requests) == sample {
			continue
		}
		if machine, read := c.Machine(model.MachineRef{Cloud: cloud, ID: disk.Holders[0].Machine}); read {
			requests = append(requests, providers.Detach{Disk: disk, Machine: machine})
		}
	}
	return requests
}

func (e *Engine) checkPause(snapshot *state.Snapshot) report.Check {
	switch settings := snapshot.Settings; {
	case settings.Error != "":
		return report.Check{Name: "pause", Health: report.Broken, Detail: text.Plain(settings.Hold()), Fix: "Allow this user to get the ConfigMap kube-system/unmoor."}
	case settings.Paused:
		return report.Check{Name: "pause", Health: report.Broken, Detail: text.Plain(strings.TrimSpace("Repairs are paused. " + settings.Reason)), Fix: "Run `unmoor resume`."}
	case snapshot.Time.Before(settings.BrakeLiftedUntil):
		detail := fmt.Sprintf("The brake is lifted until %s.", settings.BrakeLiftedUntil.Format(time.RFC3339))
		return report.Check{Name: "pause", Health: report.Doubtful, Detail: detail, Fix: "Run `unmoor resume` to put it back now."}
	case e.reconciler.DryRun:
		return report.Check{Name: "pause", Health: report.Healthy, Detail: "Repairs are not paused, but a dry run makes none."}
	}
	return report.Check{Name: "pause", Health: report.Healthy, Detail: "Repairs are on."}
}
