{{/* Leaves room for a part's suffix, and for the one that a CronJob gives its Jobs. */}}
{{- define "unmoor.name" -}}
{{- .Values.fullnameOverride | default (contains "unmoor" .Release.Name | ternary .Release.Name (print .Release.Name "-unmoor")) | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{/* `make dist` notes the image of the same version in the chart that it packages. */}}
{{- define "unmoor.image" -}}
{{- .Values.image | default (index .Chart.Annotations "unmoor/image") -}}
{{- end -}}

{{- define "unmoor.selector" -}}
app.kubernetes.io/name: unmoor
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end -}}

{{- define "unmoor.ownLabels" -}}
{{ include "unmoor.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "unmoor.labels" -}}
{{- merge (include "unmoor.ownLabels" . | fromYaml) (.Values.commonLabels | default dict) | toYaml -}}
{{- end -}}

{{/*
The mode's parts. Each has its own name for its workload, ServiceAccount and roles.
The part that repairs has the plain name in every mode, so that a cloud's trust in
that ServiceAccount outlasts a change of mode.
*/}}
{{- define "unmoor.parts" -}}
{{- $name := include "unmoor.name" . -}}
{{- $account := .Values.serviceAccount.name | default $name | quote -}}
{{- if eq .Values.mode "run" }}
- {name: {{ $name }}, account: {{ $account }}, verb: run, repairs: true, watches: true}
{{- else if eq .Values.mode "nats" }}
- {name: {{ $name }}, account: {{ $account }}, verb: subscribe, repairs: true}
- {name: {{ $name }}-relay, account: {{ $name }}-relay, verb: relay, watches: true}
{{- else }}
- {name: {{ $name }}, account: {{ $account }}, verb: sweep, repairs: true}
{{- end }}
{{- end -}}

{{/* Takes a dict of root and part. */}}
{{- define "unmoor.partSelector" -}}
{{ include "unmoor.selector" .root }}
app.kubernetes.io/component: {{ .part.repairs | default false | ternary "engine" "relay" }}
{{- end -}}

{{/* Empty if the mode has no Deployment. */}}
{{- define "unmoor.serves" -}}
{{- if has .Values.mode (list "run" "nats") }}true{{ end -}}
{{- end -}}
