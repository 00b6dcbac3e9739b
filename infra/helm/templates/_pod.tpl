{{/* The pod template of every workload. Takes a dict of root and part. */}}
{{- define "unmoor.pod" -}}
{{- $values := .root.Values -}}
{{- $serves := include "unmoor.serves" .root -}}
{{- $folder := "/etc/unmoor" -}}
{{- $env := list -}}
{{- $files := list -}}
{{- range $name, $source := include "unmoor.settings" . | fromYaml -}}
  {{- $variable := dict "name" $name -}}
  {{- if $source.file -}}
    {{- $item := dict "key" $source.key "path" (lower $name) -}}
    {{- $files = append $files (dict "secret" (dict "name" $source.secret "items" (list $item))) -}}
    {{- $_ := set $variable "value" (print $folder "/" $item.path) -}}
  {{- else if $source.secret -}}
    {{- $_ := set $variable "valueFrom" (dict "secretKeyRef" (dict "name" $source.secret "key" $source.key)) -}}
  {{- else -}}
    {{- $_ := set $variable "value" $source.value -}}
  {{- end -}}
  {{- $env = append $env $variable -}}
{{- end -}}
{{- $volumes := $values.extraVolumes | default list -}}
{{- $mounts := $values.extraVolumeMounts | default list -}}
{{- if $files -}}
  {{- $volumes = append $volumes (dict "name" "credentials" "projected" (dict "sources" $files)) -}}
  {{- $mounts = append $mounts (dict "name" "credentials" "mountPath" $folder "readOnly" true) -}}
{{- end -}}

metadata:
  labels: {{- merge (include "unmoor.partSelector" . | fromYaml) ($values.podLabels | default dict) | toYaml | nindent 4 }}
  {{- with $values.podAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  serviceAccountName: {{ .part.name }}
  dnsPolicy: {{ $values.dnsPolicy }}
  # A Service's variables could pass for settings: they too can start with UNMOOR_.
  enableServiceLinks: false
  {{- with $values.priorityClassName }}
  priorityClassName: {{ quote . }}
  {{- end }}
  {{- with $values.imagePullSecrets }}
  imagePullSecrets: {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- with $values.nodeSelector }}
  nodeSelector: {{- toYaml . | nindent 4 }}
  {{- end }}
  securityContext: {{- toYaml $values.podSecurityContext | nindent 4 }}
  tolerations:
    # Whoever must take the taint off again cannot be evicted by it.
    - {key: node.kubernetes.io/out-of-service, operator: Equal, value: unmoor, effect: NoExecute}
    # A replica that is lost with its node is replaced without the usual five minutes' wait.
    - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 15}
    - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 15}
    {{- with $values.tolerations }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- if $serves }}
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels: {{- include "unmoor.partSelector" . | nindent 14 }}
      preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 100
          podAffinityTerm:
            topologyKey: topology.kubernetes.io/zone
            labelSelector:
              matchLabels: {{- include "unmoor.partSelector" . | nindent 16 }}
  {{- else }}
  restartPolicy: Never
  {{- end }}
  containers:
    - name: unmoor
      image: {{ quote $values.image }}
      args:
        - {{ .part.verb }}
        - --log-level={{ $values.logLevel }}
        - --log-format={{ $values.logFormat }}
        {{- if $serves }}
        - --listen=:8080
        {{- end }}
        {{- if .part.watches }}
        - --sweep-interval={{ $values.sweepInterval }}
        - --leader-elect={{ not $values.dryRun }}
        {{- end }}
      env: {{- concat $env ($values.extraEnv | default list) | toYaml | nindent 8 }}
      {{- if $serves }}
      ports:
        - {name: http, containerPort: 8080}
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
