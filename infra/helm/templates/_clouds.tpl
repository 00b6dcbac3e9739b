{{/* The entries of clouds.yaml that are enabled, each with the release's values over its defaults. */}}
{{- define "unmoor.clouds" -}}
{{- $enabled := dict -}}
{{- range $name, $cloud := .Files.Get "clouds.yaml" | fromYaml -}}
  {{- $given := get $.Values $name | default dict -}}
  {{- range $key, $value := omit $given "enabled" -}}
    {{- if not (hasKey $cloud.values $key) -}}
      {{- fail (printf "%s.%s is no value of this chart; %s has enabled, %s" $name $key $name (keys $cloud.values | sortAlpha | join ", ")) -}}
    {{- end -}}
    {{- $kind := kindOf (get $cloud.values $key) -}}
    {{- if kindIs $kind $value -}}
      {{- $_ := set $cloud.values $key $value -}}
    {{- else if not (kindIs "invalid" $value) -}}
      {{- fail (printf "%s.%s must be a %s" $name $key $kind) -}}
    {{- end -}}
  {{- end -}}
  {{- if $given.enabled }}{{ $_ := set $enabled $name $cloud }}{{ end -}}
{{- end -}}
{{- toYaml $enabled -}}
{{- end -}}

{{/* Their variables, in the form of unmoor.settings. */}}
{{- define "unmoor.cloudSettings" -}}
{{- range $cloud := include "unmoor.clouds" . | fromYaml }}
{{- range $variable, $name := $cloud.variables }}
{{- with get $cloud.values $name }}
{{ $variable }}: {value: {{ quote . }}}
{{- end }}
{{- end }}
{{- with $secret := $cloud.values.secret }}
{{- range $variable, $name := $cloud.keys }}
{{ $variable }}: {{ dict "secret" $secret "key" (get $cloud.values $name) | toJson }}
{{- end }}
{{- range $variable, $name := $cloud.files }}
{{ $variable }}: {{ dict "secret" $secret "key" (get $cloud.values $name) "file" true | toJson }}
{{- end }}
{{- end }}
{{- end }}
{{- end -}}
