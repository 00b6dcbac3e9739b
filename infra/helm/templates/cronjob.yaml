{{- if eq .Values.mode "sweep" }}
{{- $part := include "unmoor.parts" . | fromYamlArray | first }}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ $part.name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "unmoor.labels" . | nindent 4 }}
spec:
  schedule: {{ quote .Values.schedule }}
  # Sweeps can overlap safely. With Forbid, one whose node died would block the rest.
  concurrencyPolicy: Allow
  startingDeadlineSeconds: 120
  jobTemplate:
    spec:
      # The next sweep is the retry.
      backoffLimit: 0
      activeDeadlineSeconds: 300
      template: {{- include "unmoor.pod" (dict "root" . "part" $part) | nindent 8 }}
{{- end }}
