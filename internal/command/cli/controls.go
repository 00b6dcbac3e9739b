package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/shared"
)

func init() {
	register(pause)
	register(resume)
	register(cleanup)
}

const (
	longestLift  = 24 * time.Hour
	longestPause = 365 * 24 * time.Hour
	longestNote  = 400
)

func pause(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pause",
		Short: "Stop the repairs of every function on this cluster",
		Example: `  unmoor pause --for 2h --reason "storage upgrade"
  kubectl -n NAMESPACE exec deploy/unmoor -- unmoor pause --by ada`,
		Args: cobra.NoArgs,
	}
	reason := cmd.Flags().String("reason", "", "why, to be shown with each repair that is held")
	by := cmd.Flags().String("by", "", "who pauses; by default, your user in Kubernetes")
	length := cmd.Flags().Duration("for", 0, "end the pause by itself after this long, such as 2h")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("for") && (*length < time.Second || *length > longestPause) {
			return fmt.Errorf("--for is %s, and must be between 1s and %s; leave it out to pause until `unmoor resume`", *length, longestPause)
		}
		if len(*reason)+len(*by) > longestNote {
			return fmt.Errorf("--reason and --by may have %d bytes together", longestNote)
		}
		config, err := a.engineConfig()
		if err != nil {
			return err
		}
		if *by == "" {
			*by = whoAmI(cmd.Context(), config.Kube)
		}
		engine := shared.New(config)
		before, _ := engine.Controls(cmd.Context()) // The write that follows has the same trouble, and reports it.
		paused, err := engine.PauseFor(cmd.Context(), *length, *by, *reason)
		if err != nil {
			return err
		}
		message := "Repairs are " + paused.String() + ". unmoor's taint still comes off nodes that return."
		if before.Pause != nil {
			message += " Until now they were " + before.Pause.String() + "."
		}
		_, err = fmt.Fprintln(a.out, text.Plain(message))
		return err
	}
	return cmd
}

// whoAmI is empty if the API server does not say, which must not stand in the way of a pause.
func whoAmI(ctx context.Context, kube kubernetes.Interface) string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	review, err := kube.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return ""
	}
	return review.Status.UserInfo.Username
}

func (a *app) engineConfig() (shared.Config, error) {
	cluster, err := a.restConfig()
	if err != nil {
		return shared.Config{}, err
	}
	return a.settings.Config(cluster, a.log, a.providers)
}

func resume(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "resume", Short: "End a pause, and lift the brake if asked", Args: cobra.NoArgs}
	lift := cmd.Flags().Duration("lift-brake", 0, "for this long, at most 24h, repair even when so many nodes are down that it looks planned")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *lift < 0 || *lift > longestLift {
			return fmt.Errorf("--lift-brake is %s, and must be between 0 and 24h", *lift)
		}
		engine, err := a.engine()
		if err == nil {
			err = engine.Resume(cmd.Context(), *lift)
		}
		if err != nil {
			return err
		}
		message := "Repairs are on."
		if *lift > 0 {
			message += fmt.Sprintf(" The brake is lifted for %s.", *lift)
		}
		_, err = fmt.Fprintln(a.out, message)
		return err
	}
	return cmd
}

func cleanup(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cleanup",
		Short: "Remove all that unmoor has put on the cluster",
		Long: `Remove unmoor's taints, placeholders, annotations, Leases and ConfigMap.

That ends a pause and erases the history too, so stop unmoor's functions first.`,
		Args: cobra.NoArgs,
	}
	a.settings.AddDryRunFlag(cmd.Flags())
	format := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		engine, err := a.engine()
		if err != nil {
			return err
		}
		result, err := engine.Cleanup(cmd.Context())
		return a.finish(format, result, err)
	}
	return cmd
}
