{{/* Where a part's pods may run, as fields of their spec. Takes a dict of root and part. */}}
{{- define "unmoor.placement" -}}
{{- $values := .root.Values -}}
{{- $selector := dict "matchLabels" (include "unmoor.partSelector" . | fromYaml) -}}

{{- /* Where a driver's controller keeps to the control plane, the workers may have no route to the cloud, and should not hold its password. */ -}}
{{- $controlPlaneLabels := list -}}
{{- range $cloud := include "unmoor.clouds" .root | fromYaml -}}
  {{- if and $.part.repairs $cloud.values.controlPlane -}}
    {{- $controlPlaneLabels = list "node-role.kubernetes.io/control-plane" "node-role.kubernetes.io/controlplane" "node-role.kubernetes.io/master" -}}
  {{- end -}}
{{- end -}}

{{- $affinity := dict -}}
{{- with $controlPlaneLabels -}}
  {{- $terms := list -}}
  {{- range . }}{{ $terms = append $terms (dict "matchExpressions" (list (dict "key" . "operator" "Exists"))) }}{{ end -}}
  {{- $_ := set $affinity "nodeAffinity" (dict "requiredDuringSchedulingIgnoredDuringExecution" (dict "nodeSelectorTerms" $terms)) -}}
{{- end -}}
{{- if include "unmoor.serves" .root -}}
  {{- $node := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" $selector -}}
  {{- $zone := dict "weight" 100 "podAffinityTerm" (dict "topologyKey" "topology.kubernetes.io/zone" "labelSelector" $selector) -}}
  {{- $_ := set $affinity "podAntiAffinity" (dict "requiredDuringSchedulingIgnoredDuringExecution" (list $node) "preferredDuringSchedulingIgnoredDuringExecution" (list $zone)) -}}
{{- end -}}
{{- range $kind, $rules := $values.affinity }}{{ $_ := set $affinity $kind $rules }}{{ end -}}

tolerations:
  # Whoever must take the taint off again cannot be kept away by it, whatever its effect.
  - {key: node.kubernetes.io/out-of-service, operator: Equal, value: unmoor}
  # A replica that is lost with its node is replaced without the usual five minutes' wait.
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 15}
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 15}
  {{- range $controlPlaneLabels }}
  - {key: {{ . }}, operator: Exists, effect: NoSchedule}
  {{- end }}
  {{- with $values.tolerations }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- with $affinity }}
affinity: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with $values.nodeSelector }}
nodeSelector: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with $values.topologySpreadConstraints }}
topologySpreadConstraints:
  {{- range . }}
  - {{ .labelSelector | default $selector | set (deepCopy .) "labelSelector" | toJson }}
  {{- end }}
{{- end }}
{{- end -}}
