{{/*
A part's variables, as a map of name to value, to a field of the pod, or to secret and key.
With "file", the variable holds the path of that key, which follows a rotation without a restart.
They are variables and not flags so that `kubectl exec ... unmoor doctor` has them too.
Takes a dict of root and part.
*/}}
{{- define "unmoor.settings" -}}
{{- $part := .part -}}
{{- $root := .root -}}
{{- with .root.Values -}}

{{- with dig "limits" "memory" "" (.resources | default dict) }}
GOMEMLIMIT: {value: {{ include "unmoor.memoryLimit" . | quote }}}
{{- end }}

{{- if $part.repairs }}
UNMOOR_DRY_RUN: {value: {{ quote .dryRun }}}
UNMOOR_NODE_NAME: {field: spec.nodeName}
{{- with .fenceAfter }}
UNMOOR_FENCE_AFTER: {value: {{ quote . }}}
{{- end }}
{{- if .fenceKeepOff }}
UNMOOR_FENCE_KEEP_OFF: {value: "true"}
{{- end }}
{{- if .noPlaceholder }}
UNMOOR_NO_PLACEHOLDER: {value: "true"}
{{- end }}
{{- with .clusterTags }}
{{- $pairs := list }}
{{- range $key, $value := . }}{{ $pairs = append $pairs (print $key "=" $value) }}{{ end }}
UNMOOR_CLUSTER_TAGS: {value: {{ join "," $pairs | quote }}}
{{- end }}
{{- if .webhook.secret }}
UNMOOR_WEBHOOK_URL: {{ pick .webhook "secret" "key" | toJson }}
{{- if .webhook.authorizationKey }}
UNMOOR_WEBHOOK_AUTHORIZATION: {{ dict "secret" .webhook.secret "key" .webhook.authorizationKey | toJson }}
{{- end }}
{{- with .webhook.prefix }}
UNMOOR_WEBHOOK_PREFIX: {value: {{ quote . }}}
{{- end }}
{{- end }}
{{- include "unmoor.cloudSettings" $root }}
{{- end }}

{{- if and .nats.url (ne $part.verb "sweep") }}
NATS_URL: {value: {{ quote .nats.url }}}
UNMOOR_CLUSTER_NAME: {value: {{ quote .nats.clusterName }}}
{{- range $kind, $source := .nats.credentials }}
{{- $file := has $kind (list "token" "user" "password") | not }}
NATS_{{ upper $kind }}: {{ dict "secret" $source.secret "key" $source.key "file" $file | toJson }}
{{- end }}
{{- end }}

{{- end -}}
{{- end -}}

{{/* 90% of a quantity of memory. Go counts only its own memory, and the kernel kills at 100%. */}}
{{- define "unmoor.memoryLimit" -}}
{{- $units := dict "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 "m" 1e-3 -}}
{{- $unit := regexFind "[A-Za-z]+$" (toString .) -}}
{{- $bytes := mulf (trimSuffix $unit (toString .)) (get $units $unit | default 1) -}}
{{- divf (mulf $bytes 0.9) 1048576 | int64 }}MiB
{{- end -}}

{{/* Takes a whole number of s, m or h. */}}
{{- define "unmoor.seconds" -}}
{{- mul (regexFind "[0-9]+" .) (get (dict "s" 1 "m" 60 "h" 3600) (trunc -1 .)) -}}
{{- end -}}
