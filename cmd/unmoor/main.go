// Command unmoor frees a dead node's volumes, and explains every other stuck volume.
package main

import (
	"os"

	// Kubeconfigs may name an OIDC provider.
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc"

	"github.com/unmoor/unmoor/internal/command/cli"
	"github.com/unmoor/unmoor/providers/aws"
	"github.com/unmoor/unmoor/providers/azure"
	"github.com/unmoor/unmoor/providers/gcp"
	"github.com/unmoor/unmoor/providers/hetzner"
	"github.com/unmoor/unmoor/providers/linode"
	"github.com/unmoor/unmoor/providers/openstack"
	"github.com/unmoor/unmoor/providers/vsphere"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr,
		aws.FromEnv(),
		azure.FromEnv(),
		gcp.FromEnv(),
		hetzner.FromEnv(),
		linode.FromEnv(),
		openstack.FromEnv(),
		vsphere.FromEnv(),
	))
}
