package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/command/render"
	"github.com/unmoor/unmoor/shared/report"
)

func init() { register(whatIf) }

func whatIf(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "what-if [node/NAME | zone/NAME]",
		Short: "Name the pods that would not come back if a machine died",
		Long: `Name each pod with a volume that would not run again if a machine died, with the
reason and what to change. It applies a sweep's rules to a copy of the cluster in
which the machine is off, and never writes.

Without an argument it takes each node in turn. A zone's nodes die together.
With -f it reads a snapshot, or the output of "kubectl get -o yaml" or "-o json",
and opens no connection.

The exit code is 2 if a pod would stay down or be late, 1 if it could not run, and otherwise 0.`,
		Example: `  unmoor what-if
  unmoor what-if zone/eu-west-1a -n db
  kubectl get nodes,csinodes,pods,pvc,pv,volumeattachments -A -o yaml | unmoor what-if -f -`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: a.completeLoss,
	}
	from, format := a.sourceFlags(cmd), outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		subject, err := parseLoss(args, from.namespace)
		if err != nil {
			return err
		}
		snapshot, err := from.read(cmd.Context())
		if err != nil {
			return err
		}
		result, err := interruptible(cmd.Context(), func() (report.WhatIf, error) { return snapshot.WhatIf(subject) })
		if err == nil {
			err = format.print(a.out, result, func() string { return render.StyleFor(a.out).WhatIf(result) })
		}
		if err == nil && result.AtRisk() {
			return exitCode(2)
		}
		return err
	}
	return cmd
}

var lossKinds = map[string]string{"node": "Node", "nodes": "Node", "no": "Node", "zone": "Zone", "zones": "Zone"}

// parseLoss takes "node/NAME" or, as kubectl does, "node NAME".
func parseLoss(args []string, namespace string) (report.Object, error) {
	if len(args) == 0 {
		return report.Object{Namespace: namespace}, nil
	}
	kind, name, _ := strings.Cut(strings.Join(args, "/"), "/")
	subject := report.Object{Kind: lossKinds[strings.ToLower(kind)], Namespace: namespace, Name: name}
	if subject.Kind == "" || name == "" || strings.Contains(name, "/") {
		return subject, fmt.Errorf("cannot tell what %q is: name one node/NAME or zone/NAME, and give files with -f", strings.Join(args, " "))
	}
	return subject, nil
}

func (a *app) completeLoss(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	switch kind, _, hasKind := strings.Cut(typed, "/"); {
	case len(args) > 0 || hasKind && lossKinds[kind] != "Node":
		return nil, cobra.ShellCompDirectiveNoFileComp
	case hasKind:
		return a.names(cmd, corev1.SchemeGroupVersion.WithResource("nodes"), "", kind+"/"), cobra.ShellCompDirectiveNoFileComp
	}
	return []string{"node/", "zone/"}, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
