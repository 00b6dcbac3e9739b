# Parts of the names of drivers whose file systems only one node can mount.
oneWriter:
  - ebs.csi.
  - pd.csi.storage.gke.io
  - disk.csi.azure.com
  - cinder.csi.
  - csi.hetzner.cloud
  - dobs.csi.
  - linodebs.csi.
  - rbd.csi.ceph.com
  - rancher.io/local-path
  - topolvm.
  - openebs.io/local
  - local.csi.openebs.io

# What some drivers' pods go by, for a word of the driver's name.
nicknames:
  digitalocean: csi-do
  hetzner: hcloud
  linbit: piraeus
  linodebs: linode
  pd: pdcsi
  portworx: px-csi
  s3: s3-csi

# Words that tell no driver from another.
commonWords: [csi, com, org, net, dev, k8s, gke, sigs, kubernetes, driver, storage, cloud, cluster, provisioner]

# Zones that a driver writes into a volume's affinity, though no node is in them.
falseZones:
  - label: cinder
    zone: nova
    is: Cinder's name for a zone and not a compute zone
    remedy: Set ignore-volume-az in the driver's cloud config.
