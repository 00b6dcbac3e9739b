{{/* Leaves room for a part's suffix, and for the one that a CronJob gives its Jobs. */}}
{{- define "unmoor.name" -}}
{{- contains "unmoor" .Release.Name | ternary .Release.Name (print .Release.Name "-unmoor") | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "unmoor.selector" -}}
app.kubernetes.io/name: unmoor
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end -}}

{{- define "unmoor.labels" -}}
{{ include "unmoor.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/*
The mode's parts. Each has its own name for its workload, ServiceAccount and roles.
The part that repairs has the plain name in every mode, so that a cloud's trust in
that ServiceAccount outlasts a change of mode.
*/}}
{{- define "unmoor.parts" -}}
{{- $name := include "unmoor.name" . -}}
{{- if eq .Values.mode "run" }}
- {name: {{ $name }}, verb: run, repairs: true, watches: true}
{{- else if eq .Values.mode "nats" }}
- {name: {{ $name }}, verb: subscribe, repairs: true}
- {name: {{ $name }}-relay, verb: relay, watches: true}
{{- else }}
- {name: {{ $name }}, verb: sweep, repairs: true}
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
