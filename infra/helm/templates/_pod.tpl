{{/* The pod template of every workload. Takes a dict of root and part. */}}
{{- define "unmoor.pod" -}}
{{- $values := .root.Values -}}
{{- $serves := include "unmoor.serves" .root -}}
{{- $folder := "/etc/unmoor" -}}
{{- $port := $values.port | default 8080 | int -}}
{{- $overridden := list -}}
{{- range $values.extraEnv }}{{ $overridden = append $overridden .name }}{{ end -}}
{{- $env := list -}}
{{- $files := list -}}
{{- range $name, $source := include "unmoor.settings" . | fromYaml -}}
  {{- $variable := dict "name" $name -}}
  {{- if $source.file -}}
    {{- $item := dict "key" $source.key "path" (lower $name) -}}
    {{- $files = append $files (dict "secret" (dict "name" $source.secret "items" (list $item))) -}}
    {{- $_ := set $variable "value" (print $folder "/" $item.path) -}}
  {{- else if $source.field -}}
    {{- $_ := set $variable "valueFrom" (dict "fieldRef" (dict "fieldPath" $source.field)) -}}
  {{- else if $source.secret -}}
    {{- $_ := set $variable "valueFrom" (dict "secretKeyRef" (dict "name" $source.secret "key" $source.key)) -}}
  {{- else -}}
    {{- $_ := set $variable "value" $source.value -}}
  {{- end -}}
  {{- if not (has $name $overridden) }}{{ $env = append $env $variable }}{{ end -}}
{{- end -}}
{{- $volumes := $values.extraVolumes | default list -}}
{{- $mounts := $values.extraVolumeMounts | default list -}}
{{- if $files -}}
  {{- $volumes = append $volumes (dict "name" "credentials" "projected" (dict "sources" $files)) -}}
  {{- $mounts = append $mounts (dict "name" "credentials" "mountPath" $folder "readOnly" true) -}}
{{- end -}}

metadata:
  labels: {{- merge (include "unmoor.partSelector" . | fromYaml) ($values.podLabels | default dict) ($values.commonLabels | default dict) | toYaml | nindent 4 }}
  {{- with $values.podAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  serviceAccountName: {{ quote .part.account }}
  {{- if $values.hostNetwork }}
  hostNetwork: true
  {{- end }}
  dnsPolicy: {{ $values.dnsPolicy }}{{ if and $values.hostNetwork (eq $values.dnsPolicy "ClusterFirst") }}WithHostNet{{ end }}
  # A Service's variables could pass for settings: they too can start with UNMOOR_.
  enableServiceLinks: false
  {{- with $values.priorityClassName }}
  priorityClassName: {{ quote . }}
  {{- end }}
  {{- with $values.imagePullSecrets }}
  imagePullSecrets: {{- toYaml . | nindent 4 }}
  {{- end }}
  securityContext: {{- toYaml $values.podSecurityContext | nindent 4 }}
  {{- include "unmoor.placement" . | nindent 2 }}
  {{- if not $serves }}
  restartPolicy: Never
  {{- end }}
  containers:
    - name: unmoor
      image: {{ include "unmoor.image" .root | quote }}
      args:
        - {{ .part.verb }}
        - --log-level={{ $values.logLevel }}
        - --log-format={{ $values.logFormat }}
        {{- if $serves }}
        - --listen=:{{ $port }}
        {{- end }}
        {{- if .part.watches }}
        - --sweep-interval={{ $values.sweepInterval }}
        - --leader-elect={{ not $values.dryRun }}
        {{- end }}
      env: {{- concat $env ($values.extraEnv | default list) | toYaml | nindent 8 }}
      {{- if $serves }}
      ports:
        - {name: http, containerPort: {{ $port }}}
      livenessProbe:
        httpGet: {path: /healthz, port: http}
        timeoutSeconds: 5
        failureThreshold: 6
      readinessProbe:
        httpGet: {path: /readyz, port: http}
        timeoutSeconds: 5
      {{- end }}
      resources: {{- toYaml $values.resources | nindent 8 }}
      terminationMessagePolicy: FallbackToLogsOnError
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      {{- with $mounts }}
      volumeMounts: {{- toYaml . | nindent 8 }}
      {{- end }}
  {{- with $volumes }}
  volumes: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end -}}
