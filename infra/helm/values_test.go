package helm_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestBadValuesAreRefusedWithTheirName(t *testing.T) {
	for values, cause := range map[string]string{
		"hetzner.enabled=true":                    "make push IMAGE=",
		image:                                     "enable the cluster's cloud",
		image + ",aws.enabled=true":               "aws.region",
		hetzner + ",dryrun=true":                  "dryrun",
		hetzner + ",dryRun=yes":                   "dryRun",
		hetzner + ",dryRun=null":                  "dryRun",
		hetzner + ",mode=cron":                    "mode",
		hetzner + ",replicas=0":                   "replicas",
		hetzner + ",sweepInterval=300":            "sweepInterval",
		hetzner + ",hetzner.secret=":              "secret",
		hetzner + `,clusterTags.team=a\,b`:        "clusterTags",
		hetzner + ",mode=nats":                    "needs nats.url",
		hetzner + ",nats.url=nats://me:hunter2@a": "use nats.credentials",
		hetzner + ",nats.url=nats.nats.svc:4222":  "dnsPolicy=ClusterFirst",
		hetzner + ",nats.clusterName=eu.prod":     "clusterName",
		hetzner + ",nats.credentials.cert.secret=a,nats.credentials.cert.key=b": "nats.credentials.key",
		hetzner + ",mode=sweep,monitoring.alerts=true":                          "have metrics",
		hetzner + ",rbac.subjects[0].kind=User,rbac.subjects[0].name=a":         "only for mode rbac",
		function + ",rbac.subjects[0].kind=ServiceAccount":                      "namespace",
		hetzner + ",hetzner.sekret=a":                                           "hetzner.sekret",
		hetzner + ",hetzer.enabled=true":                                        "hetzer",
		hetzner + ",hetzner.key=a/b":                                            "key",
		hetzner + ",vsphere.controlPlane=no":                                    "vsphere.controlPlane must be a bool",
		hetzner + ",fenceAfter=29s":                                             "at least 30s",
		hetzner + ",fenceAfter=60":                                              "fenceAfter",
		hetzner + ",affinity.nodeAfinity.a=b":                                   "nodeAfinity",
		hetzner + ",serviceAccount.create=false,serviceAccount.annotations.a=b": "serviceAccount.create",
		"mode=rbac": "needs rbac.subjects",
	} {
		_, err := template(t, "unmoor", values)
		if err == nil {
			t.Errorf("%s was accepted", values)
			continue
		}
		if _, message, _ := strings.Cut(err.Error(), "\n"); !strings.Contains(message, cause) || strings.Contains(message, "hunter2") {
			t.Errorf("%s: want a message with %q and no password, got %s", values, cause, message)
		}
	}
}

func TestLint(t *testing.T) {
	_, err := tool(t, os.DevNull, "helm", "lint", "--strict", ".", "--set="+hetzner)
	must(t, err)
}

func TestTheManualNamesEveryValue(t *testing.T) {
	manual, err := os.ReadFile("../../docs/install/kubernetes.md")
	must(t, err)
	file, err := os.ReadFile("values.yaml")
	must(t, err)
	var values map[string]any
	must(t, yaml.Unmarshal(file, &values))
	for name := range values {
		if !regexp.MustCompile("`" + name + "[`.=]").Match(manual) {
			t.Errorf("docs/install/kubernetes.md lacks %s", name)
		}
	}
}
