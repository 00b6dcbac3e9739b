// Package aws_test tests the Terraform module in this folder.
package aws_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/test/lab/moto"
	"github.com/unmoor/unmoor/test/lab/tofu"
)

const (
	region    = "eu-west-1"
	secretARN = "arn:aws:secretsmanager:eu-west-1:123456789012:secret:kubeconfig-AbCdEf"
)

const onMoto = `
provider "aws" {
  region                  = %[2]q
  access_key              = "moto"
  secret_key              = "moto"
  skip_metadata_api_check = true
  max_retries             = 2
  endpoints {
    cloudwatch = %[1]q
    eks        = %[1]q
    events     = %[1]q
    iam        = %[1]q
    lambda     = %[1]q
    logs       = %[1]q
    sqs        = %[1]q
    sts        = %[1]q
  }
}
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// workspaceOn copies the module, with a provider that reaches nothing but moto.
func workspaceOn(t *testing.T, endpoint string, variables map[string]any) *tofu.Workspace {
	t.Helper()
	fence := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the provider tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(fence.Close)
	w := tofu.New(t, ".", "aws")
	w.Env = append(w.Env, "HTTPS_PROXY="+fence.URL, "HTTP_PROXY="+fence.URL, "AWS_EC2_METADATA_DISABLED=true")

	var archive bytes.Buffer
	packer := zip.NewWriter(&archive)
	_, err := packer.Create("bootstrap")
	must(t, err)
	must(t, packer.Close())
	variables["zip_path"] = "function.zip"
	values, err := json.Marshal(variables)
	must(t, err)
	for name, content := range map[string][]byte{
		"function.zip": archive.Bytes(), "terraform.tfvars.json": values, "moto.tf": fmt.Appendf(nil, onMoto, endpoint, region),
	} {
		must(t, os.WriteFile(filepath.Join(w.Dir, name), content, 0o600))
	}
	w.Run(".", "get")
	return w
}

func TestModuleAndExampleAreValid(t *testing.T) {
	t.Parallel()
	w := tofu.New(t, ".", "aws")
	w.Run(".", "fmt", "-check", "-diff", "-recursive")
	w.Run("example", "get")
	w.Run("example", "validate")
	w.WantOutputsPassedOn("example")
}

func TestModuleOnMoto(t *testing.T) {
	t.Parallel()
	aws := api{moto.Start(t), region}
	aws.rest(t, "eks", "POST /clusters", map[string]any{
		"name": "prod", "roleArn": "arn:aws:iam::123456789012:role/eks", "resourcesVpcConfig": map[string]any{},
	}, nil)

	t.Run("applied for EKS", func(t *testing.T) {
		t.Parallel()
		// moto has no access entries, and does not speak the provider's protocol
		// for alarms, so those are only planned, below.
		workspaceOn(t, aws.endpoint, map[string]any{"eks_cluster_name": "prod", "dry_run": false, "fence_after": "45s"}).Run(".", "apply", "-auto-approve",
			"-var=create_access_entry=false", "-exclude=aws_cloudwatch_metric_alarm.sweeps_stopped",
			"-exclude=aws_cloudwatch_metric_alarm.dead_letters", "-exclude=aws_cloudwatch_metric_alarm.needs_person")
		t.Run("function", func(t *testing.T) { checkFunction(t, aws) })
		t.Run("role", func(t *testing.T) { checkRole(t, aws) })
		t.Run("rules", func(t *testing.T) { checkRules(t, aws) })
		t.Run("queue", func(t *testing.T) { checkQueue(t, aws) })
		t.Run("pattern", func(t *testing.T) { checkPattern(t, aws) })
	})

	t.Run("the Helm install's identity", func(t *testing.T) {
		t.Parallel()
		const folder = "modules/helm-identity"
		w := workspaceOn(t, aws.endpoint, map[string]any{})
		must(t, os.Rename(filepath.Join(w.Dir, "moto.tf"), filepath.Join(w.Dir, folder, "moto.tf")))
		w.Run(folder, "get")
		for setting, c := range map[string]struct{ want, absent []string }{
			"fence_after=1m": {
				[]string{"aws_eks_pod_identity_association.this[0]", "pods.eks.amazonaws.com", "ec2:StopInstances", "kubernetes.io/cluster/prod"},
				[]string{"WebIdentity"},
			},
			"oidc_provider_arn=arn:aws:iam::123456789012:oidc-provider/oidc.example/id/1": {
				[]string{`"oidc.example/id/1:sub" = "system:serviceaccount:kube-system:unmoor"`, "ec2:DetachVolume"},
				[]string{"aws_eks_pod_identity_association", "ec2:StopInstances"},
			},
		} {
			wantInPlan(t, string(w.Run(folder, "plan", "-var=eks_cluster_name=prod", "-var=dry_run=false", "-var="+setting)), c.want, c.absent)
		}
	})

	t.Run("planned", func(t *testing.T) {
		t.Parallel()
		for _, c := range []struct {
			variables    map[string]any
			want, absent []string
		}{{
			variables: map[string]any{"eks_cluster_name": "prod", "fence_after": "30s", "webhook_url": "https://chat.example/s3cret"},
			want: []string{
				"aws_eks_access_entry.this[0] will be created", `kubernetes_groups = [ + "unmoor", ]`, `"UNMOOR_DRY_RUN" = "true"`,
				`"QueueName" = "unmoor-dead-letters"`, `metric_name = "unmoor-needs-person"`, "maximum_concurrency = 5", "ReportBatchItemFailures",
				`"UNMOOR_WEBHOOK_URL" = (sensitive value)`, `"UNMOOR_FENCE_AFTER" = "30s"`,
			},
			absent: []string{"ec2:DetachVolume", "ec2:StopInstances", "s3cret", "sweeps_stopped", "secretsmanager:", "vpc_config", "NetworkInterface"},
		}, {
			variables: map[string]any{
				"kubeconfig_secret_arn": secretARN, "instance_tags": map[string]string{"cluster": "lab"},
				"vpc":     map[string][]string{"subnet_ids": {"subnet-1"}, "security_group_ids": {"sg-1"}},
				"dry_run": false, "environment": map[string]string{"UNMOOR_WEBHOOK_URL": "https://chat.example/s3cret", "UNMOOR_WEBHOOK_AUTHORIZATION": "Bearer s3cret"},
			},
			want: []string{
				`"UNMOOR_KUBECONFIG_SECRET" = "` + secretARN, `"UNMOOR_CLUSTER_TAGS" = "cluster=lab"`,
				"secretsmanager:GetSecretValue", "subnet-1", "ec2:CreateNetworkInterface",
				"ec2:DetachVolume", `alarm_name = "unmoor-sweeps-stopped"`, `treat_missing_data = "breaching"`, `$.msg = \"swept\"`,
			},
			absent: []string{"aws_eks_access_entry", "UNMOOR_EKS", "UNMOOR_FENCE_AFTER", "ec2:StopInstances", "ec2:StartInstances", "s3cret"},
		}, {
			variables: map[string]any{"kubeconfig_secret_arn": secretARN, "eks_cluster_name": "prod", "volume_tags": map[string]string{}, "fence_after": "29s"},
			want:      []string{"Set exactly one of", "Give at least one tag", "at least 30s"},
		}} {
			out, err := workspaceOn(t, aws.endpoint, c.variables).Try(".", "plan")
			if refused := c.absent == nil; refused != (err != nil) {
				t.Fatalf("%v: error is %v", c.variables, err)
			}
			wantInPlan(t, fmt.Sprint(string(out), err), c.want, c.absent)
		}
	})
}

func wantInPlan(t *testing.T, plan string, want, absent []string) {
	t.Helper()
	plan = strings.Join(strings.Fields(plan), " ")
	for _, text := range slices.Concat(want, absent) {
		if wanted := slices.Contains(want, text); strings.Contains(plan, text) != wanted {
			t.Errorf("%q in the plan: want %t", text, wanted)
		}
	}
}
