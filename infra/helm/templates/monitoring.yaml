{{- $name := include "unmoor.name" . }}
{{- $metadata := dict "name" $name "namespace" .Release.Namespace "labels" (include "unmoor.labels" . | fromYaml) }}
{{- $selected := mergeOverwrite (deepCopy $metadata) (dict "labels" (merge (include "unmoor.ownLabels" . | fromYaml) (.Values.monitoring.labels | default dict))) }}
{{- if include "unmoor.serves" . }}
apiVersion: v1
kind: Service
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "unmoor.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.port | default 8080 | int }}, targetPort: http}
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
{{- $seconds := include "unmoor.seconds" .Values.sweepInterval }}
{{- $routed := merge (dict) (.Values.monitoring.alertLabels | default dict) (dict "component" "unmoor") }}
{{- $warning := merge (dict "severity" "warning") $routed | toJson }}
{{- $exec := printf "kubectl -n %s exec deploy/%s -- unmoor" .Release.Namespace $name }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- toYaml $selected | nindent 2 }}
spec:
  groups:
    - name: unmoor
      rules:
        - alert: UnmoorFindingNeedsPerson
          expr: max by (namespace, code, severity) (unmoor_findings_needing_person{{ $ours }}) > 0
          for: 1m
          labels: {{ toJson $routed }}
          annotations:
            summary: unmoor found {{ "{{ $labels.code }}" }}, which needs a person.
            description: Run `{{ $exec }} diagnose` for the cause and the remedy.
        - alert: UnmoorNoRecentSweep
          expr: >-
            time() - max by (namespace) (unmoor_last_good_sweep_timestamp_seconds{{ $ours }}) > {{ mul 3 $seconds }}
            or absent(unmoor_last_good_sweep_timestamp_seconds{{ $ours }})
          for: 5m
          labels: {{ merge (dict "severity" "critical") $routed | toJson }}
          annotations:
            summary: unmoor has missed three sweeps, so a dead node's volumes may stay stuck.
            description: Run `{{ $exec }} doctor`.
        - alert: UnmoorPaused
          expr: max by (namespace) (unmoor_paused{{ $ours }}) > 0
          for: 4h
          labels: {{ $warning }}
          annotations:
            summary: unmoor's repairs have been paused for four hours.
            description: Run `{{ $exec }} status` to see who paused them, and why.
        - alert: UnmoorNotificationsFailing
          expr: sum by (namespace) (increase(unmoor_notifications_failed_total{{ $ours }}[15m])) > 0
          labels: {{ $warning }}
          annotations:
            summary: unmoor's webhook did not take a message.
            description: Run `{{ $exec }} doctor --test-webhook`, and `history` for what happened.
        - alert: UnmoorDeadLetters
          expr: sum by (namespace) (increase(unmoor_dead_letters_total{{ $ours }}[1h])) > 0
          labels: {{ $warning }}
          annotations:
            summary: unmoor could not process an event.
            description: Its log names the cause.
{{- end }}

{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ quote .Release.Namespace }}
  {{- /* The value may be missing, after `helm upgrade --reuse-values` from an older chart. */}}
  labels: {{- merge (include "unmoor.labels" . | fromYaml) (.Values.monitoring.dashboardLabels | default (dict "grafana_dashboard" "1")) | toYaml | nindent 4 }}
data:
  unmoor.json: {{ .Files.Get "dashboard.json" | fromJson | toJson | quote }}
{{- end }}
