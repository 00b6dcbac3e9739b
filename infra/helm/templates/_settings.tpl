{{/*
A part's variables, as a map of name to value, or to secret and key. With "file",
the variable holds the path of that key, which follows a rotation without a restart.
They are variables and not flags so that `kubectl exec ... unmoor doctor` has them too.
Takes a dict of root and part.
*/}}
{{- define "unmoor.settings" -}}
{{- $part := .part -}}
{{- with .root.Values -}}

{{- if $part.repairs }}
UNMOOR_DRY_RUN: {value: {{ quote .dryRun }}}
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
{{- with .webhook.prefix }}
UNMOOR_WEBHOOK_PREFIX: {value: {{ quote . }}}
{{- end }}
{{- end }}

{{- if .aws.enabled }}
AWS_REGION: {value: {{ quote .aws.region }}}
{{- if .aws.secret }}
AWS_ACCESS_KEY_ID: {{ dict "secret" .aws.secret "key" .aws.idKey | toJson }}
AWS_SECRET_ACCESS_KEY: {{ pick .aws "secret" "key" | toJson }}
{{- end }}
{{- end }}
{{- $files := dict "GOOGLE_APPLICATION_CREDENTIALS" .gcp "HCLOUD_TOKEN_FILE" .hetzner "LINODE_API_TOKEN_FILE" .linode "VSPHERE_CSI_CONFIG" .vsphere }}
{{- range $variable, $cloud := $files }}
{{- if and $cloud.enabled $cloud.secret }}
{{ $variable }}: {{ dict "secret" $cloud.secret "key" $cloud.key "file" true | toJson }}
{{- end }}
{{- end }}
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
