# The clouds, by the name of their values. The templates name none of them, and
# values.schema.json has only their names.
#
#   values:    the cloud's values beside "enabled", with their defaults
#   required:  what to set each value to that may not be empty
#   variables: each variable, and the value that it takes, if that is not empty
#   keys:      each variable, and the value that names its key in the Secret "secret"
#   files:     the same, for a variable that takes the path of that key
#
# A cloud whose value controlPlane is true has its pods on control-plane nodes.
aws:
  values: {region: "", secret: "", idKey: key_id, key: access_key}
  required: {region: the cluster's region}
  variables: {AWS_REGION: region}
  keys: {AWS_ACCESS_KEY_ID: idKey, AWS_SECRET_ACCESS_KEY: key}
azure:
  values: {secret: "", key: cloud-config, subscriptionID: "", resourceGroup: "", environment: ""}
  variables: {AZURE_SUBSCRIPTION_ID: subscriptionID, AZURE_RESOURCE_GROUP: resourceGroup, AZURE_ENVIRONMENT: environment}
  files: {AZURE_CREDENTIAL_FILE: key}
gcp:
  values: {secret: "", key: cloud-sa.json}
  files: {GOOGLE_APPLICATION_CREDENTIALS: key}
hetzner:
  values: {secret: hcloud, key: token}
  required: {secret: the Secret that holds the token}
  files: {HCLOUD_TOKEN_FILE: key}
linode:
  values: {secret: linode, key: token}
  required: {secret: the Secret that holds the token}
  files: {LINODE_API_TOKEN_FILE: key}
openstack:
  values: {secret: cloud-config, key: cloud.conf, region: "", caFile: ""}
  required: {secret: the Secret that holds the driver's cloud.conf}
  variables: {OS_REGION_NAME: region, OS_CACERT: caFile}
  files: {OPENSTACK_CLOUD_CONFIG: key}
vsphere:
  values: {secret: vsphere-config-secret, key: csi-vsphere.conf, clusterID: "", controlPlane: true}
  required: {secret: the Secret that holds the driver's configuration}
  variables: {VSPHERE_CLUSTER_ID: clusterID}
  files: {VSPHERE_CSI_CONFIG: key}
