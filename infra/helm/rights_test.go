package helm_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/unmoor/unmoor/internal/app/rbac"
)

type request struct{ verb, group, resource, namespace, name string }

// requests leaves out one for a single object where all its kind are allowed.
type requests map[request]bool

func (all requests) lines() sets.Set[string] {
	lines := sets.New[string]()
	for r := range all {
		wider := r
		if wider.name = ""; r == wider || !all[wider] {
			lines.Insert(fmt.Sprintf("%+v", r))
		}
	}
	return lines
}

func needed(purposes ...rbac.Purpose) sets.Set[string] {
	all := requests{}
	for _, right := range rbac.Rights() {
		if !slices.Contains(purposes, right.Purpose) {
			continue
		}
		for _, verb := range right.Verbs {
			all[request{verb, right.Group, right.Resource, right.Namespace, right.Name}] = true
		}
	}
	return all.lines()
}

// granted follows the bindings, and returns each subject's requests.
func granted(t *testing.T, m manifest) map[string]sets.Set[string] {
	rules := map[[2]string][]rbacv1.PolicyRule{}
	for _, role := range append(ofKind[rbacv1.Role](t, m, "Role"), ofKind[rbacv1.Role](t, m, "ClusterRole")...) {
		rules[[2]string{role.Namespace, role.Name}] = role.Rules
	}
	bySubject := map[string]requests{}
	for _, binding := range append(ofKind[rbacv1.RoleBinding](t, m, "RoleBinding"), ofKind[rbacv1.RoleBinding](t, m, "ClusterRoleBinding")...) {
		for _, subject := range binding.Subjects {
			who := subject.Kind + " " + subject.Namespace + "/" + subject.Name
			if bySubject[who] == nil {
				bySubject[who] = requests{}
			}
			for _, rule := range rules[[2]string{binding.Namespace, binding.RoleRef.Name}] {
				bySubject[who].add(rule, binding.Namespace)
			}
		}
	}
	lines := map[string]sets.Set[string]{}
	for who, all := range bySubject {
		lines[who] = all.lines()
	}
	return lines
}

func (all requests) add(rule rbacv1.PolicyRule, namespace string) {
	names := rule.ResourceNames
	if len(names) == 0 {
		names = []string{""}
	}
	for _, verb := range rule.Verbs {
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				for _, name := range names {
					all[request{verb, group, resource, namespace, name}] = true
				}
			}
		}
	}
}

func TestRolesHoldTheVerbsUsedAndNoMore(t *testing.T) {
	const engine, relay, group = "ServiceAccount ops/unmoor", "ServiceAccount ops/unmoor-relay", "Group /unmoor"
	const read, repair, watch, lead, cache, explain = rbac.Read, rbac.Repair, rbac.Watch, rbac.Lead, rbac.Cache, rbac.Explain
	for values, want := range map[string]map[string]sets.Set[string]{
		hetzner:                                  {engine: needed(read, explain, cache, repair, watch, lead, rbac.Pause)},
		hetzner + ",dryRun=true":                 {engine: needed(read, explain, cache, watch)},
		hetzner + "," + ownNATS:                  {engine: needed(read, explain, cache, repair, rbac.Pause), relay: needed(watch, cache, lead)},
		hetzner + "," + ownNATS + ",dryRun=true": {engine: needed(read, explain, cache), relay: needed(watch, cache)},
		hetzner + ",mode=sweep":                  {engine: needed(read, explain, repair)},
		hetzner + ",mode=sweep,dryRun=true":      {engine: needed(read, explain)},
		hetzner + ",mode=sweep,serviceAccount.create=false,serviceAccount.name=mine": {"ServiceAccount ops/mine": needed(read, explain, repair)},
		function:                  {group: needed(read, explain, repair)},
		function + ",dryRun=true": {group: needed(read, explain)},
	} {
		if diff := cmp.Diff(want, granted(t, render(t, values))); diff != "" {
			t.Errorf("%s: rights.yaml and internal/app/rbac differ (-rbac +chart):\n%s", values, diff)
		}
	}
}

func TestModeRBACInstallsNothingElse(t *testing.T) {
	for _, object := range render(t, function) {
		if object.GetAPIVersion() != rbacv1.SchemeGroupVersion.String() {
			t.Errorf("it has the %s %s", object.GetKind(), object.GetName())
		}
	}
}
