package cli

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
)

// asPlugin lets the binary serve under the two names that kubectl looks for, and returns the arguments to run.
func asPlugin(root *cobra.Command, program string, args []string) []string {
	switch strings.TrimSuffix(filepath.Base(program), ".exe") {
	case "kubectl-unmoor":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl unmoor"}
	case "kubectl_complete-unmoor":
		return append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	return args
}

func (a *app) completeContext(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	config, _ := a.kube.ToRawKubeConfigLoader().RawConfig() // a completion has nowhere to show an error
	return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeNamespace(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	return a.names(cmd, corev1.SchemeGroupVersion.WithResource("namespaces"), "", ""), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeSubject(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	kind, _, hasKind := strings.Cut(typed, "/")
	switch {
	case len(args) > 0:
		return nil, cobra.ShellCompDirectiveNoFileComp
	case !hasKind || subjectKinds[kind] == "":
		return []string{"pod/", "sts/", "deploy/", "pvc/", "pv/", "node/"}, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	namespace, _ := cmd.Flags().GetString("namespace")
	resource := corev1.SchemeGroupVersion.WithResource(strings.ToLower(subjectKinds[kind]) + "s")
	switch subjectKinds[kind] {
	case "Node", "PersistentVolume":
		namespace = ""
	case "StatefulSet", "Deployment":
		resource.Group = "apps"
	}
	return a.names(cmd, resource, namespace, kind+"/"), cobra.ShellCompDirectiveNoFileComp
}

// names returns none if the cluster does not answer soon, or is not the one meant.
func (a *app) names(cmd *cobra.Command, resource schema.GroupVersionResource, namespace, prefix string) (names []string) {
	config, err := a.restConfig()
	if err != nil || cmd.Flags().Changed("filename") {
		return nil
	}
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Second)
	defer cancel()
	list, err := client.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{Limit: 5000})
	if err != nil {
		return nil
	}
	for _, item := range list.Items {
		names = append(names, prefix+item.Name)
	}
	return names
}
