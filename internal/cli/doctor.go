package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/kubernetes"

	"github.com/unmoor/unmoor/internal/access"
	"github.com/unmoor/unmoor/internal/bus"
	"github.com/unmoor/unmoor/internal/render"
	"github.com/unmoor/unmoor/shared"
	"github.com/unmoor/unmoor/shared/report"
)

func init() { register(doctor) }

type checkup struct {
	Version int            `json:"version"`
	Checks  []report.Check `json:"checks"`
}

func doctor(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check, writing nothing, what would otherwise fail on the night",
		Long: `Check Kubernetes rights, cloud credentials, ids, NATS and the pause, writing nothing.

Run it with the credentials that the repairs will use. With --dry-run, the rights
to write are not required. The exit code is 1 if a check fails.`,
		Args: cobra.NoArgs,
	}
	a.settings.AddDryRunFlag(cmd.Flags())
	clusterName, format := clusterNameFlag(cmd), outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, err := a.restConfig()
		if err != nil {
			return err
		}
		config, err := a.settings.Config(cluster, a.log, a.providers)
		if err != nil {
			return err
		}
		checks := append(a.checkCluster(cmd.Context(), config), checkNATS(cmd.Context(), *clusterName))
		if err := format.print(a.out, checkup{report.Version, checks}, func() string { return render.Checks(checks) }); err != nil {
			return err
		}
		if slices.ContainsFunc(checks, func(check report.Check) bool { return check.Health == report.Broken }) {
			return exitCode(1)
		}
		return nil
	}
	return cmd
}

func (a *app) checkCluster(ctx context.Context, config shared.Config) []report.Check {
	checks, err := a.checkRights(ctx, config.Kube)
	if err != nil {
		fix := "Check that the API server is up, and that the kubeconfig has its address and current credentials."
		return []report.Check{{Name: "Kubernetes", Health: report.Broken, Detail: err.Error(), Fix: fix}}
	}
	more, err := shared.New(config).Checkup(ctx)
	if err != nil {
		more = []report.Check{{Name: "clouds, ids and pause", Health: report.Broken, Detail: "Not checked: " + err.Error(), Fix: "Let this user read the cluster, and run this again."}}
	}
	for i, check := range more {
		if a.settings.DryRun && strings.HasSuffix(check.Name, " detach") && check.Health == report.Broken {
			more[i].Health = report.Doubtful
		}
	}
	return append(checks, more...)
}

func (a *app) checkRights(ctx context.Context, kube kubernetes.Interface) ([]report.Check, error) {
	var checks []report.Check
	for _, need := range []struct {
		purpose  access.Purpose
		required bool
		who      string
	}{
		{access.Read, true, "Every function needs them."},
		{access.Repair, !a.settings.DryRun, "Only a dry run can do without them."},
		{access.Watch, false, "Only `unmoor run` and `unmoor relay` need them."},
		{access.Lead, false, "Only `unmoor run` and `unmoor relay` need them, and not in a dry run."},
	} {
		missing, err := access.Missing(ctx, kube, need.purpose)
		if err != nil {
			return nil, err
		}
		check := report.Check{Name: "rights to " + string(need.purpose), Health: report.Healthy, Detail: "Kubernetes allows every verb."}
		if len(missing) > 0 {
			check.Health, check.Detail = report.Doubtful, "This user may not "+strings.Join(missing, ", ")+"."
			check.Fix = "Grant those verbs, as the chart's roles do. " + need.who
			if need.required {
				check.Health = report.Broken
			}
		}
		checks = append(checks, check)
	}
	return checks, nil
}

func checkNATS(ctx context.Context, clusterName string) report.Check {
	summary, err := bus.Check(ctx, bus.FromEnv(clusterName))
	if err != nil {
		return report.Check{Name: "NATS", Health: report.Broken, Detail: err.Error(), Fix: "Correct that. NATS_URL, if set, must lead to an account that has JetStream."}
	}
	return report.Check{Name: "NATS", Health: report.Healthy, Detail: summary + "."}
}
