{{- /* What the schema could refuse only with a message that names no remedy. */ -}}
{{- with .Values -}}
{{- if eq .mode "rbac" -}}
  {{- if not .rbac.subjects -}}
    {{- fail "mode rbac needs rbac.subjects: the User or Group that the function is in Kubernetes" -}}
  {{- end -}}
{{- else -}}
  {{- if .rbac.subjects -}}
    {{- fail "rbac.subjects is only for mode rbac: set that mode, or install a second release with it" -}}
  {{- end -}}
  {{- if not .image -}}
    {{- fail "set image to what `make push IMAGE=your.registry/unmoor` prints" -}}
  {{- end -}}
  {{- if not (or .aws.enabled .gcp.enabled .hetzner.enabled .linode.enabled .vsphere.enabled) -}}
    {{- fail "enable the cluster's cloud: set aws.enabled, gcp.enabled, hetzner.enabled, linode.enabled or vsphere.enabled" -}}
  {{- end -}}
  {{- if and .aws.enabled (not .aws.region) -}}
    {{- fail "set aws.region to the cluster's region" -}}
  {{- end -}}
{{- end -}}
{{- if and (eq .mode "nats") (not .nats.url) -}}
  {{- fail "mode nats needs nats.url; mode run needs no NATS of yours" -}}
{{- end -}}
{{- if contains "@" .nats.url -}}
  {{- fail "nats.url holds a credential, which anyone who can read pods would see: use nats.credentials" -}}
{{- end -}}
{{- if and (eq .dnsPolicy "Default") (regexMatch `\.svc($|[.:,/])` .nats.url) -}}
  {{- fail "only cluster DNS can resolve nats.url: use the Service's IP, or set dnsPolicy=ClusterFirst" -}}
{{- end -}}
{{- if ne (hasKey .nats.credentials "cert") (hasKey .nats.credentials "key") -}}
  {{- fail "set both nats.credentials.cert and nats.credentials.key, or neither" -}}
{{- end -}}
{{- if and (or .monitoring.serviceMonitor .monitoring.alerts) (not (include "unmoor.serves" $)) -}}
  {{- fail "only modes run and nats have metrics: unset monitoring.serviceMonitor and monitoring.alerts" -}}
{{- end -}}
{{- end -}}
