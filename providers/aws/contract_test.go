package aws_test

import (
	"strings"
	"testing"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/aws"
	"github.com/unmoor/unmoor/providers/internal/contract"
	"github.com/unmoor/unmoor/test/lab/fronts/awsfront"
)

const (
	longInstance = "i-0a1b2c3d4e5f60718"
	longVolume   = "vol-0a1b2c3d4e5f60718"
)

var description = contract.Cloud{
	States: map[string]providers.State{
		"pending":       providers.Unknown,
		"running":       providers.Running,
		"stopping":      providers.Unknown,
		"stopped":       providers.Stopped,
		"shutting-down": providers.Unknown,
		"terminated":    providers.Gone,
	},
	Terminated: providers.Gone,
	ProviderIDs: contract.IDForms{
		Good: map[string]string{
			"aws:///eu-west-1a/" + longInstance:       longInstance,
			"aws:///us-west-2-lax-1a/" + longInstance: longInstance,
			"aws://eu-west-1a/" + longInstance:        longInstance,
			"aws:////" + longInstance:                 longInstance,
			"aws:///i-0000abcd":                       "i-0000abcd",
			"i-0000abcd":                              "i-0000abcd",
		},
		Foreign: []string{
			"", "k3s://i-0000abcd", "eks-hybrid:///eu-west-1/prod/mi-01",
			"aws:///eu-west-1a/abc/fargate-ip-10-0-0-1.eu-west-1.compute.internal",
			"aws:///usw2-az2/sagemaker/cluster/hyperpod-abc-" + longInstance,
		},
		Malformed: []string{
			"aws:///eu-west-1a/", "aws:///eu-west-1a/i-*", "i-0000ABCD", "aws:///eu-west-1a/extra/" + longInstance,
			"aws:///eu-west-1a/" + longInstance + "0", "aws:///eu-west-1a/" + longInstance + "\n",
		},
	},
	NodeIDs: contract.IDForms{
		Good:      map[string]string{longInstance: longInstance, "i-0000abcd": "i-0000abcd"},
		Foreign:   []string{"hyperpod-abc-" + longInstance, "s." + longInstance},
		Malformed: []string{"", "ip-10-0-0-1", "i-0000abc?"},
	},
	VolumeHandles: contract.IDForms{
		Good: map[string]string{
			longVolume: longVolume, "aws://eu-west-1a/vol-0000abcd": "vol-0000abcd", "aws:///vol-0000abcd": "vol-0000abcd",
		},
		Foreign:   []string{"local-ebs://dev/xvdbz"},
		Malformed: []string{"", "vol-*", "snap-0000abcd", "fs-0000abcd"},
	},
	ChecksPower: true,
	PageSize:    200,
	Secrets:     []string{awsfront.SecretAccessKey},
	SharedDisks: true,
}

func TestContract(t *testing.T) { contract.Run(t, awsfront.Start, description) }

func FuzzIDs(f *testing.F) {
	contract.FuzzIDs(f, aws.New(aws.Config{}), description, func(text, id string) bool {
		kind, digits, _ := strings.Cut(id, "-")
		return (kind == "i" || kind == "vol") && strings.Trim(digits, "0123456789abcdef") == "" && strings.HasSuffix("/"+text, "/"+id)
	})
}
