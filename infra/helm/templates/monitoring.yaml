{{- $name := include "unmoor.name" . }}
{{- $metadata := dict "name" $name "namespace" .Release.Namespace "labels" (include "unmoor.labels" . | fromYaml) }}
{{- $selected := merge (deepCopy $metadata) (dict "labels" (.Values.monitoring.labels | default dict)) }}
{{- if include "unmoor.serves" . }}
apiVersion: v1
kind: Service
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "unmoor.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
{{- end }}

{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- toYaml $selected | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "unmoor.selector" . | nindent 6 }}
  endpoints:
    - {port: http, path: /metrics}
{{- end }}

{{- if .Values.monitoring.alerts }}
{{- $ours := printf `{job=%q, namespace=%q}` $name .Release.Namespace }}
{{- $interval := .Values.sweepInterval }}
{{- $seconds := mul (regexFind "[0-9]+" $interval) (get (dict "s" 1 "m" 60 "h" 3600) (trunc -1 $interval)) }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- toYaml $selected | nindent 2 }}
spec:
  groups:
    - name: unmoor
      rules:
        - alert: UnmoorFindingNeedsPerson
          expr: >-
            max by (namespace, code) (unmoor_findings_needing_person{{ $ours }}
            {{- /* Each subscriber keeps the findings of its own last sweep. */}}
            {{- if eq .Values.mode "nats" }} and on (instance) topk(1, unmoor_last_good_sweep_timestamp_seconds{{ $ours }}){{ end }}) > 0
          for: 1m
          labels: {severity: warning}
          annotations:
            summary: unmoor found {{ "{{ $labels.code }}" }}, and will not repair it.
            description: Run `unmoor diagnose` for the cause and the remedy.
        - alert: UnmoorNoRecentSweep
          expr: >-
            time() - max by (namespace) (unmoor_last_good_sweep_timestamp_seconds{{ $ours }}) > {{ mul 3 $seconds }}
            or absent(unmoor_last_good_sweep_timestamp_seconds{{ $ours }})
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: unmoor has missed three sweeps, so a dead node's volumes may stay stuck.
            description: Run `kubectl -n {{ .Release.Namespace }} exec deploy/{{ $name }} -- unmoor doctor`.
        - alert: UnmoorDeadLetters
          expr: sum by (namespace) (increase(unmoor_dead_letters_total{{ $ours }}[1h])) > 0
          labels: {severity: warning}
          annotations:
            summary: unmoor could not process an event.
            description: Its log names the cause.
{{- end }}
