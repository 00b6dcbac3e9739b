{{- if include "unmoor.serves" . }}
{{- range $part := include "unmoor.parts" . | fromYamlArray }}
{{- $context := dict "root" $ "part" $part }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $part.name }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "unmoor.labels" $ | nindent 4 }}
spec:
  {{- /* A dry run cannot hold the leader's Lease, so each replica would do all the work. */}}
  replicas: {{ $.Values.dryRun | ternary 1 $.Values.replicas }}
  strategy:
    # A surge would wait for ever where every node has a replica.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels: {{- include "unmoor.partSelector" $context | nindent 6 }}
  template: {{- include "unmoor.pod" $context | nindent 4 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $part.name }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "unmoor.labels" $ | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "unmoor.partSelector" $context | nindent 6 }}
{{- end }}
{{- end }}
