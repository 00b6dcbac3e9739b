{{- $rights := .Files.Get "rights.yaml" | fromYaml }}
{{- $writes := not .Values.dryRun }}
{{- range $part := include "unmoor.parts" . | fromYamlArray }}
{{- $needs := dict "read" $part.repairs "repair" (and $part.repairs $writes) "watch" $part.watches "lead" (and $part.watches $writes) }}
{{- $_ := set $needs "explain" $part.repairs }}
{{- $serves := not (empty (include "unmoor.serves" $)) }}
{{- $_ := set $needs "cache" $serves }}
{{- $_ := set $needs "pause" (and $part.repairs $serves $writes) }}
{{- $subjects := $.Values.rbac.subjects }}

{{- if ne $.Values.mode "rbac" }}
{{- $subjects = list (dict "kind" "ServiceAccount" "name" $part.account "namespace" $.Release.Namespace) }}
{{- /* The value may be missing, after `helm upgrade --reuse-values` from an older chart. */}}
{{- if or (not $part.repairs) (dig "create" true $.Values.serviceAccount) }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ quote $part.account }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "unmoor.labels" $ | nindent 4 }}
  {{- with and $part.repairs $.Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}

{{- $rulesIn := dict }}
{{- range $purpose, $needed := $needs }}
  {{- range $namespace, $rules := $needed | default false | ternary (get $rights $purpose) dict }}
    {{- $_ := set $rulesIn $namespace (concat (get $rulesIn $namespace | default list) $rules) }}
  {{- end }}
{{- end }}

{{- range $namespace, $rules := $rulesIn }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" $part.name "labels" (include "unmoor.labels" $ | fromYaml) }}
{{- if $namespace }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $part.name }}
subjects: {{- toYaml $subjects | nindent 2 }}
{{- end }}
{{- end }}
