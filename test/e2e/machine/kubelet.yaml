# No timer is set: the figures must hold for a kubelet as installed.
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
volumePluginDir: /var/lib/kubelet/volume-plugins
resolvConf: ""
authentication:
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}

# The kernel is the host's, so the kubelet manages none of it.
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0
maxOpenFiles: 20000
makeIPTablesUtilChains: false

# Nor may the host's free memory and disk evict anything.
imageGCHighThresholdPercent: 100
localStorageCapacityIsolation: false
evictionHard:
  memory.available: "0%"
  nodefs.available: "0%"
  nodefs.inodesFree: "0%"
  imagefs.available: "0%"
  imagefs.inodesFree: "0%"
