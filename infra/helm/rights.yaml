# Every request that unmoor makes, by purpose and then by namespace, with "" for
# the whole cluster. A test holds this against internal/app/rbac.
read:
  "":
    - {apiGroups: [""], resources: [nodes, pods, persistentvolumes, persistentvolumeclaims], verbs: [get, list]}
    - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [get, list]}
    - {apiGroups: [storage.k8s.io], resources: [csinodes], verbs: [list]}
    - {apiGroups: [""], resources: [events], verbs: [list]}
    - {apiGroups: [apps], resources: [deployments], verbs: [get]}
  kube-node-lease:
    - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list]}
  kube-system:
    - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list]}
    - {apiGroups: [""], resources: [configmaps], resourceNames: [unmoor], verbs: [get]}
    - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
repair:
  "":
    - {apiGroups: [""], resources: [nodes], verbs: [patch, create, delete]}
    - {apiGroups: [""], resources: [pods], verbs: [delete]}
    - {apiGroups: [""], resources: [pods/status, persistentvolumes, persistentvolumeclaims], verbs: [patch]}
    - {apiGroups: [""], resources: [events], verbs: [create]}
    - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [patch, delete]}
    - {apiGroups: [storage.k8s.io], resources: [volumeattachments/status], verbs: [patch]}
  kube-system:
    - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, patch, delete]}
watch:
  "":
    - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
    - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
    - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [list, watch]}
  kube-node-lease:
    - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch]}
lead:
  kube-system:
    - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
    - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [unmoor-leader], verbs: [get, update]}
cache:
  "":
    - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
    - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
    - {apiGroups: [storage.k8s.io], resources: [csinodes], verbs: [list, watch]}
explain:
  "":
    - {apiGroups: [storage.k8s.io], resources: [storageclasses, csidrivers], verbs: [list]}
    - {apiGroups: [apps], resources: [statefulsets], verbs: [list]}
    - {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations], verbs: [list]}
pause:
  kube-system:
    - {apiGroups: [""], resources: [configmaps], resourceNames: [unmoor], verbs: [create, patch]}
