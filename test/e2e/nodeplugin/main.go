//go:build linux

// Command nodeplugin is the node side of a CSI driver, for the end-to-end tests.
// Like a real one it runs as two containers:
//
//	nodeplugin serve DRIVER      mounts volumes
//	nodeplugin register DRIVER   tells the kubelet where the first one listens
package main

import (
	"context"
	"log"
	"net"
	"os"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"
	"k8s.io/mount-utils"
	"k8s.io/utils/exec"
)

const kubeletDir = "/var/lib/kubelet"

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: nodeplugin serve|register DRIVER")
	}
	role, driver := os.Args[1], os.Args[2]
	server, socket := grpc.NewServer(), kubeletDir+"/plugins/"+driver+".sock"
	if role == "register" {
		registration.RegisterRegistrationServer(server, registrar{driver: driver, endpoint: socket})
		socket = kubeletDir + "/plugins_registry/" + driver + "-reg.sock"
	} else {
		csi.RegisterNodeServer(server, node{mounter: mount.NewSafeFormatAndMount(mount.NewWithoutSystemd(""), exec.New())})
	}
	_ = os.Remove(socket) // An earlier container's, if any.
	listener, err := net.Listen("unix", socket)
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(server.Serve(listener))
}

type registrar struct {
	registration.UnimplementedRegistrationServer
	driver, endpoint string
}

func (r registrar) GetInfo(context.Context, *registration.InfoRequest) (*registration.PluginInfo, error) {
	return &registration.PluginInfo{Type: registration.CSIPlugin, Name: r.driver, Endpoint: r.endpoint, SupportedVersions: []string{"1.0.0"}}, nil
}

// NotifyRegistrationStatus exits on a failure, as node-driver-registrar does, so
// that the container's restart tries again.
func (registrar) NotifyRegistrationStatus(_ context.Context, status *registration.RegistrationStatus) (*registration.RegistrationStatusResponse, error) {
	if !status.PluginRegistered {
		log.Fatalf("registration failed: %s", status.Error)
	}
	return &registration.RegistrationStatusResponse{}, nil
}
