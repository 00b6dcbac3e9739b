package helm_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	"sigs.k8s.io/yaml"
)

const vsphere = image + ",vsphere.enabled=true"

func valuesOf(pod corev1.PodSpec, variable string) (values []string) {
	for _, each := range pod.Containers[0].Env {
		if each.Name == variable && each.ValueFrom != nil && each.ValueFrom.FieldRef != nil {
			values = append(values, each.ValueFrom.FieldRef.FieldPath)
		} else if each.Name == variable {
			values = append(values, each.Value)
		}
	}
	return values
}

func TestValuesBecomeVariables(t *testing.T) {
	for _, test := range []struct{ values, variable, want string }{
		{hetzner, "UNMOOR_FENCE_AFTER", ""},
		{hetzner, "UNMOOR_FENCE_KEEP_OFF", ""},
		{hetzner, "UNMOOR_NODE_NAME", "spec.nodeName"},
		{hetzner + ",mode=sweep,fenceAfter=1m", "UNMOOR_FENCE_AFTER", "1m"},
		{hetzner + ",fenceKeepOff=true", "UNMOOR_FENCE_KEEP_OFF", "true"},
		{vsphere + ",vsphere.clusterID=prod", "VSPHERE_CLUSTER_ID", "prod"},
		{hetzner, "GOMEMLIMIT", ""},
		{hetzner + ",resources.limits.memory=400Mi", "GOMEMLIMIT", "360MiB"},
		{hetzner + ",resources.limits.memory=1.5Gi", "GOMEMLIMIT", "1382MiB"},
		{hetzner + ",resources.limits.memory=1G", "GOMEMLIMIT", "858MiB"},
		{hetzner + ",resources.limits.memory=1e9", "GOMEMLIMIT", "858MiB"},
		{hetzner + ",resources.limits.memory=1000000000", "GOMEMLIMIT", "858MiB"},
		{hetzner + ",resources.limits.memory=1G,extraEnv[0].name=GOMEMLIMIT,extraEnv[0].value=1GiB", "GOMEMLIMIT", "1GiB"},
	} {
		if got := strings.Join(valuesOf(podsOf(t, render(t, test.values))[0], test.variable), " and "); got != test.want {
			t.Errorf("%s: %s is %q, want %q", test.values, test.variable, got, test.want)
		}
	}
}

func TestEveryCloudOfTheTableCanBeEnabled(t *testing.T) {
	file, err := os.ReadFile("clouds.yaml")
	must(t, err)
	manual, err := os.ReadFile("../../docs/install/kubernetes.md")
	must(t, err)
	var clouds map[string]struct {
		Values                           map[string]any
		Required, Variables, Keys, Files map[string]string
	}
	must(t, yaml.UnmarshalStrict(file, &clouds))
	for name, cloud := range clouds {
		values := []string{image, name + ".enabled=true"}
		for key, standard := range cloud.Values {
			if standard == "" {
				values = append(values, name+"."+key+"=set")
			}
		}
		pod := podsOf(t, render(t, values...))[0]
		for _, variables := range []map[string]string{cloud.Variables, cloud.Keys, cloud.Files} {
			for variable, key := range variables {
				if len(valuesOf(pod, variable)) != 1 || cloud.Values[key] == nil {
					t.Errorf("%s: %s is not set from %s", name, variable, key)
				}
			}
		}
		if !strings.Contains(string(manual), "`"+name+".enabled") {
			t.Errorf("docs/install/kubernetes.md lacks %s", name)
		}
	}
}

func TestWhereThePodsMayRun(t *testing.T) {
	const role = "node-role.kubernetes.io/"
	node := func(name, key, value string) *corev1.Node {
		n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelOSStable: "linux"}}}
		if key != "" {
			n.Labels[key], n.Spec.Taints = value, []corev1.Taint{{Key: key, Value: value, Effect: corev1.TaintEffectNoSchedule}}
		}
		return n
	}
	nodes := []*corev1.Node{
		node("worker", "", ""), node("arm", corev1.LabelArchStable, "arm64"),
		node("kubeadm", role+"control-plane", ""), node("rke", role+"controlplane", "true"), node("old", role+"master", ""),
	}
	const onArm = ",affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchExpressions[0]."
	for values, want := range map[string]string{
		hetzner:                                 "worker arm kubeadm",
		vsphere:                                 "kubeadm rke old",
		vsphere + ",mode=sweep":                 "kubeadm rke old",
		vsphere + ",vsphere.controlPlane=false": "worker arm kubeadm",
		vsphere + onArm + "key=" + corev1.LabelArchStable + onArm + "operator=Exists": "arm",
	} {
		pod := &corev1.Pod{Spec: podsOf(t, render(t, values))[0]}
		var fitting []string
		for _, node := range nodes {
			matches, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
			must(t, err)
			if _, barred := corev1helpers.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, pod.Spec.Tolerations, nil, false); matches && !barred {
				fitting = append(fitting, node.Name)
			}
		}
		if got := strings.Join(fitting, " "); got != want {
			t.Errorf("%s: fits %q, want %q", values, got, want)
		}
		if !strings.Contains(values, "sweep") && pod.Spec.Affinity.PodAntiAffinity == nil {
			t.Errorf("%s: two replicas may share a node", values)
		}
	}
}

func TestTheUsualValues(t *testing.T) {
	m := render(t, hetzner, ownNATS, `fullnameOverride=guard,commonLabels.team=db,commonLabels.app\.kubernetes\.io/name=x,monitoring.alerts=true`,
		"serviceAccount.create=false,serviceAccount.name=mine,hostNetwork=true,port=9099,dnsPolicy=ClusterFirst",
		"topologySpreadConstraints[0].topologyKey=rack,topologySpreadConstraints[0].maxSkew=1")
	for _, object := range m {
		labels := object.GetLabels()
		if !strings.HasPrefix(object.GetName(), "guard") || labels["team"] != "db" || labels["app.kubernetes.io/name"] != "unmoor" {
			t.Errorf("the %s %s has the labels %v", object.GetKind(), object.GetName(), labels)
		}
	}
	if accounts := ofKind[corev1.ServiceAccount](t, m, "ServiceAccount"); len(accounts) != 1 || accounts[0].Name != "guard-relay" {
		t.Errorf("want only the relay's ServiceAccount, got %v", accounts)
	}
	for _, deployment := range ofKind[appsv1.Deployment](t, m, "Deployment") {
		pod := deployment.Spec.Template.Spec
		for promise, kept := range map[string]bool{
			"has its account":      pod.ServiceAccountName == map[string]string{"guard": "mine", "guard-relay": "guard-relay"}[deployment.Name],
			"has the common label": deployment.Spec.Template.Labels["team"] == "db",
			"reaches cluster DNS":  pod.HostNetwork && pod.DNSPolicy == corev1.DNSClusterFirstWithHostNet,
			"listens on the port":  pod.Containers[0].Ports[0].ContainerPort == 9099 && slices.Contains(pod.Containers[0].Args, "--listen=:9099"),
			"spreads its own pods": cmp.Equal(pod.TopologySpreadConstraints[0].LabelSelector, deployment.Spec.Selector),
		} {
			if !kept {
				t.Errorf("want that %s %s", deployment.Name, promise)
			}
		}
	}
}

// `helm upgrade --reuse-values` keeps the old chart's values, and adds none of the new chart's defaults.
func TestValuesThatAnOlderChartLackedMayBeMissing(t *testing.T) {
	missing := strings.Join([]string{
		"fullnameOverride", "commonLabels", "serviceAccount.create", "serviceAccount.name", "fenceAfter", "fenceKeepOff",
		"hostNetwork", "port", "affinity", "topologySpreadConstraints",
	}, "=null,") + "=null"
	if diff := cmp.Diff(render(t, vsphere), render(t, vsphere, missing)); diff != "" {
		t.Error(diff)
	}
}
