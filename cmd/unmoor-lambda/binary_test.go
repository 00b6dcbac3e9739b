package main_test

import (
	"debug/buildinfo"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/test/lab/tools"
)

func TestLinksNoOtherCloudAndNoNATS(t *testing.T) {
	bootstrap, err := tools.Build("cmd/unmoor-lambda")
	if err != nil {
		t.Fatal(err)
	}
	info, err := buildinfo.ReadFile(bootstrap)
	if err != nil {
		t.Fatal(err)
	}
	for module, want := range map[string]bool{
		"aws-sdk-go-v2/service/ec2": true,
		"hetznercloud":              false, "linode": false, "azure-sdk-for-go": false, "govmomi": false, "nats-io": false,
		"cloud.google.com": false, "google.golang.org/api": false, "GoogleCloudPlatform": false,
	} {
		if strings.Contains(info.String(), module) != want {
			t.Errorf("links %s: want %t", module, want)
		}
	}
}
