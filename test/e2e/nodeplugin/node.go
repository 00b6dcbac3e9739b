//go:build linux

package main

import (
	"context"
	"os"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/mount-utils"
)

// node mounts with the library that the real drivers use, so its errors are theirs.
type node struct {
	csi.UnimplementedNodeServer
	mounter *mount.SafeFormatAndMount
}

// NodeGetInfo reads from a file what a real plugin asks the metadata service.
func (node) NodeGetInfo(context.Context, *csi.NodeGetInfoRequest) (*csi.NodeGetInfoResponse, error) {
	id, err := os.ReadFile("/var/lib/node-id")
	return &csi.NodeGetInfoResponse{NodeId: string(id)}, internal(err)
}

func (node) NodeGetCapabilities(context.Context, *csi.NodeGetCapabilitiesRequest) (*csi.NodeGetCapabilitiesResponse, error) {
	return &csi.NodeGetCapabilitiesResponse{}, nil
}

func (n node) NodePublishVolume(_ context.Context, request *csi.NodePublishVolumeRequest) (*csi.NodePublishVolumeResponse, error) {
	target, how := request.TargetPath, request.VolumeCapability.GetMount()
	if err := os.MkdirAll(target, 0o750); err != nil {
		return nil, internal(err)
	}
	mounted, err := n.mounter.IsMountPoint(target)
	if err != nil || mounted {
		return &csi.NodePublishVolumeResponse{}, internal(err)
	}
	device := "/dev/disk/by-id/" + request.VolumeId
	if _, err := os.Stat(device); err != nil {
		return nil, internal(err)
	}
	return &csi.NodePublishVolumeResponse{}, internal(n.mounter.FormatAndMount(device, target, how.GetFsType(), how.GetMountFlags()))
}

func (n node) NodeUnpublishVolume(_ context.Context, request *csi.NodeUnpublishVolumeRequest) (*csi.NodeUnpublishVolumeResponse, error) {
	return &csi.NodeUnpublishVolumeResponse{}, internal(mount.CleanupMountPoint(request.TargetPath, n.mounter, true))
}

func internal(err error) error {
	if err == nil {
		return nil
	}
	return status.Error(codes.Internal, err.Error())
}
