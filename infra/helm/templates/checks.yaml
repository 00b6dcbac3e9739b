{{- /* What the schema could refuse only with a message that names no remedy. */ -}}
{{- $clouds := include "unmoor.clouds" . | fromYaml -}}
{{- with .Values -}}
{{- if eq .mode "rbac" -}}
  {{- if not .rbac.subjects -}}
    {{- fail "mode rbac needs rbac.subjects: the User or Group that the function is in Kubernetes" -}}
  {{- end -}}
{{- else -}}
  {{- if .rbac.subjects -}}
    {{- fail "rbac.subjects is only for mode rbac: set that mode, or install a second release with it" -}}
  {{- end -}}
  {{- if not (include "unmoor.image" $) -}}
    {{- fail "set image to what `make push IMAGE=your.registry/unmoor` prints" -}}
  {{- end -}}
  {{- if not $clouds -}}
    {{- fail (printf "enable the cluster's cloud: set one of %s.enabled" ($.Files.Get "clouds.yaml" | fromYaml | keys | sortAlpha | join ".enabled, ")) -}}
  {{- end -}}
  {{- range $name, $cloud := $clouds -}}
    {{- range $key, $meaning := $cloud.required -}}
      {{- if not (get $cloud.values $key) }}{{ fail (printf "set %s.%s to %s" $name $key $meaning) }}{{ end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- if and .fenceAfter (lt (include "unmoor.seconds" .fenceAfter | int) 30) -}}
  {{- fail "fenceAfter must be at least 30s, or empty to power no machine off" -}}
{{- end -}}
{{- if and .serviceAccount.annotations (not (dig "create" true .serviceAccount)) -}}
  {{- fail "serviceAccount.annotations needs serviceAccount.create: annotate your own ServiceAccount yourself" -}}
{{- end -}}
{{- if and .webhook.authorizationKey (not .webhook.secret) -}}
  {{- fail "webhook.authorizationKey needs webhook.secret, the Secret that holds the URL and that key" -}}
{{- end -}}
{{- range $label := list "severity" "code" -}}
  {{- if hasKey ($.Values.monitoring.alertLabels | default dict) $label -}}
    {{- fail (printf "monitoring.alertLabels must not set %s, which each alert takes from its finding" $label) -}}
  {{- end -}}
{{- end -}}
{{- if and (eq .mode "nats") (not .nats.url) -}}
  {{- fail "mode nats needs nats.url; mode run needs no NATS of yours" -}}
{{- end -}}
{{- if contains "@" .nats.url -}}
  {{- fail "nats.url holds a credential, which anyone who can read pods would see: use nats.credentials" -}}
{{- end -}}
{{- if and (eq .dnsPolicy "Default") (regexMatch `\.svc($|[.:,/])` .nats.url) -}}
  {{- fail "only cluster DNS can resolve nats.url: use the Service's IP, or set dnsPolicy=ClusterFirst" -}}
{{- end -}}
{{- if ne (hasKey .nats.credentials "cert") (hasKey .nats.credentials "key") -}}
  {{- fail "set both nats.credentials.cert and nats.credentials.key, or neither" -}}
{{- end -}}
{{- if and (or .monitoring.serviceMonitor .monitoring.alerts .monitoring.dashboard) (not (include "unmoor.serves" $)) -}}
  {{- fail "only modes run and nats have metrics: unset monitoring.serviceMonitor, monitoring.alerts and monitoring.dashboard" -}}
{{- end -}}
{{- end -}}
