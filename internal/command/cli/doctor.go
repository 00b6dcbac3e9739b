package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/kubernetes"

	"github.com/unmoor/unmoor/internal/app/natsbus"
	"github.com/unmoor/unmoor/internal/app/rbac"
	"github.com/unmoor/unmoor/internal/command/render"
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
		Long: `Check Kubernetes rights, cloud credentials, ids, NATS, the webhook and the pause,
writing nothing.

Run it with the credentials that the repairs will use. With --dry-run, the rights
to write are not required. The exit code is 1 if a check fails.`,
		Args: cobra.NoArgs,
	}
	a.settings.AddDryRunFlag(cmd.Flags())
	a.settings.AddFenceAfterFlag(cmd.Flags())
	a.settings.AddWebhookFlags(cmd.Flags())
	testWebhook := cmd.Flags().Bool("test-webhook", false, "send the webhook a test message")
	clusterName, format := clusterNameFlag(cmd), outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config, err := a.engineConfig()
		if err != nil {
			return err
		}
		checks := append(a.checkCluster(cmd.Context(), config), checkNATS(cmd.Context(), *clusterName), a.checkWebhook(cmd.Context(), config, *testWebhook))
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
		purpose  rbac.Purpose
		required bool
		who      string
	}{
		{rbac.Read, true, "Every function needs them."},
		{rbac.Repair, !a.settings.DryRun, "Only a dry run can do without them."},
		{rbac.Watch, false, "Only `unmoor run` and `unmoor relay` need them."},
		{rbac.Lead, false, "Only `unmoor run` and `unmoor relay` need them, and not in a dry run."},
		{rbac.Cache, false, "Without them, `unmoor run` and `unmoor subscribe` list for each event, which is slower."},
		{rbac.Explain, false, "Without them, a diagnosis names fewer causes."},
	} {
		missing, err := rbac.Missing(ctx, kube, need.purpose)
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
	control, err := checkControl(ctx, kube)
	return append(checks, control), err
}

// checkControl never warns: no repair needs these rights, and the chart's roles have only those to pause and resume.
func checkControl(ctx context.Context, kube kubernetes.Interface) (report.Check, error) {
	missing, err := rbac.Missing(ctx, kube, rbac.Control)
	check := report.Check{Name: "rights to " + string(rbac.Control), Health: report.Healthy, Detail: "Kubernetes allows every verb."}
	if err != nil || len(missing) == 0 {
		return check, err
	}
	verbs := "pause, resume and cleanup"
	forPause, err := rbac.Missing(ctx, kube, rbac.Pause)
	if len(forPause) == 0 {
		verbs = "cleanup"
	}
	check.Detail = "Not needed for repairs. For " + verbs + ", use a user who may " + strings.Join(missing, ", ") + "."
	return check, err
}

func (a *app) checkWebhook(ctx context.Context, config shared.Config, send bool) report.Check {
	check := report.Check{Name: "webhook", Health: report.Healthy}
	notifier, err := a.settings.Notifier(config)
	switch {
	case err != nil:
	case notifier == nil && send:
		err = errors.New("there is none to test")
	case notifier == nil:
		check.Detail = "None is set, so no message is sent."
	case send:
		check.Detail, err = "It took a test message.", notifier.Test(ctx)
	default:
		check.Detail = "One is set. --test-webhook sends it a message."
	}
	if err != nil {
		check.Health, check.Detail, check.Fix = report.Broken, err.Error(), "Check UNMOOR_WEBHOOK_URL and, if the receiver wants one, UNMOOR_WEBHOOK_AUTHORIZATION."
	}
	return check
}

func checkNATS(ctx context.Context, clusterName string) report.Check {
	summary, err := natsbus.Check(ctx, natsbus.FromEnv(clusterName))
	if err != nil {
		return report.Check{Name: "NATS", Health: report.Broken, Detail: err.Error(), Fix: "Correct that. NATS_URL, if set, must lead to an account that has JetStream."}
	}
	return report.Check{Name: "NATS", Health: report.Healthy, Detail: summary + "."}
}
