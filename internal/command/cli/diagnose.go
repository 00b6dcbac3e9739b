package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/unmoor/unmoor/internal/command/render"
	"github.com/unmoor/unmoor/shared/report"
)

func init() { register(diagnose) }

func diagnose(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diagnose [pod/NAME | sts/NAME | deploy/NAME | pvc/NAME | pv/NAME | node/NAME]",
		Short: "Name the cause of each stuck volume, live or from saved files",
		Long: `Name the cause of each stuck volume, by the rules that a sweep uses. It never writes.

With -f it reads a snapshot, or the output of "kubectl get -o yaml" or "-o json",
and opens no connection. Without -n it covers all namespaces.

The exit code is 2 with a finding above info, 1 if it could not run or was refused
what it takes to judge a pod, and otherwise 0.`,
		Example: `  unmoor diagnose
  unmoor diagnose pod/pg-0 -n db
  kubectl get nodes,pv,pvc,pods,volumeattachments,events -A -o yaml | unmoor diagnose -f -`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: a.completeSubject,
	}
	from, format := a.sourceFlags(cmd), outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		subject, err := parseSubject(args, from.namespace)
		if err != nil {
			return err
		}
		snapshot, err := from.read(cmd.Context())
		if err != nil {
			return err
		}
		result, err := snapshot.Diagnose(subject)
		if err == nil {
			err = format.print(a.out, result, func() string { return render.StyleFor(a.out).Diagnosis(result) })
		}
		if err == nil && slices.ContainsFunc(result.Findings, func(f report.Finding) bool { return f.Severity != report.Info }) {
			return exitCode(2)
		}
		if err == nil && len(from.files) == 0 && snapshot.Blind() {
			return exitCode(1)
		}
		return err
	}
	return cmd
}

// subjectKinds has kubectl's spellings.
var subjectKinds = map[string]string{
	"pod": "Pod", "pods": "Pod", "po": "Pod", "node": "Node", "nodes": "Node", "no": "Node",
	"pvc": "PersistentVolumeClaim", "persistentvolumeclaim": "PersistentVolumeClaim", "persistentvolumeclaims": "PersistentVolumeClaim",
	"pv": "PersistentVolume", "persistentvolume": "PersistentVolume", "persistentvolumes": "PersistentVolume",
	"sts": "StatefulSet", "statefulset": "StatefulSet", "statefulsets": "StatefulSet", "statefulset.apps": "StatefulSet",
	"deploy": "Deployment", "deployment": "Deployment", "deployments": "Deployment", "deployment.apps": "Deployment",
}

// parseSubject takes "pod/NAME" or, as kubectl does, "pod NAME".
func parseSubject(args []string, namespace string) (report.Object, error) {
	if len(args) == 0 {
		return report.Object{Namespace: namespace}, nil
	}
	kind, name, _ := strings.Cut(strings.Join(args, "/"), "/")
	subject := report.Object{Kind: subjectKinds[strings.ToLower(kind)], Namespace: namespace, Name: name}
	if subject.Kind == "" || name == "" || strings.Contains(name, "/") {
		return subject, fmt.Errorf("cannot diagnose %q: name one pod/NAME, sts/NAME, deploy/NAME, pvc/NAME, pv/NAME or node/NAME, and give files with -f", strings.Join(args, " "))
	}
	return subject, nil
}
