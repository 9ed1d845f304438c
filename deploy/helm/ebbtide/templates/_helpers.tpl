{{- define "ebbtide.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the root, and the object's own labels. */}}
{{- define "ebbtide.metadata" -}}
{{- $root := first . }}
{{- $ours := set (include "ebbtide.selector" $root | fromYaml) "app.kubernetes.io/version" $root.Chart.AppVersion -}}
labels:
  {{- merge $ours (last .) $root.Values.labels | toYaml | nindent 2 }}
{{- with $root.Values.annotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "ebbtide.namespaced" -}}
name: {{ (first .).Release.Name | quote }}
namespace: {{ (first .).Release.Namespace | quote }}
{{ include "ebbtide.metadata" . }}
{{- end }}

{{/* An object with no namespace has the release's in its name, so that two releases can coexist. */}}
{{- define "ebbtide.globalName" -}}
{{ list .Release.Namespace .Release.Name | uniq | join "-" | quote }}
{{- end }}

{{- define "ebbtide.image" -}}
{{- with .Values.image }}
{{- if .digest }}{{ .repository }}@{{ .digest }}{{ else }}{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{- define "ebbtide.listen" -}}
{{- if not .Values.monitoring.podMonitor.enabled }}
{{- .Values.listen }}
{{- else if eq .Values.listen "127.0.0.1:9753" -}}
0.0.0.0:9753
{{- else if regexMatch "^(127\\.|\\[::1\\])" .Values.listen }}
{{- fail "a PodMonitor cannot scrape a loopback address: set listen to 0.0.0.0:PORT or [::]:PORT" }}
{{- else }}
{{- .Values.listen }}
{{- end }}
{{- end }}

{{/* The kubelet shares the agent's network, so loopback reaches a wildcard too. */}}
{{- define "ebbtide.healthz" -}}
{{- $listen := include "ebbtide.listen" . }}
{{- $port := regexFind ":[0-9]+$" $listen }}
{{- $host := trimSuffix $port $listen | trimAll "[]" -}}
httpGet:
  host: {{ get (dict "0.0.0.0" "127.0.0.1" "::" "::1") $host | default $host | quote }}
  port: {{ trimPrefix ":" $port }}
  path: /healthz
timeoutSeconds: 5
{{- end }}

{{/* One of .Values.rules, as --pod-rule takes it. */}}
{{- define "ebbtide.rule" -}}
{{- $options := list }}
{{- range $name, $values := .options }}
{{- /* YAML takes a bare off for false. */}}
{{- if and (eq $name "tls") (eq (toString $values) "false") }}{{ $values = "off" }}{{ end }}
{{- range kindIs "slice" $values | ternary $values (list $values) }}
{{- $options = append $options (printf "%s=%s" $name (urlquery .)) }}
{{- end }}
{{- end }}
{{- kindIs "slice" .pods | ternary .pods (list .pods) | join "," }}:{{ join "&" $options }}
{{- end }}

{{/* The version of the API that has MutatingAdmissionPolicy, or nothing if it is not to be used. */}}
{{- define "ebbtide.policyApi" -}}
{{- $enabled := toString .Values.admissionPolicy.enabled }}
{{- if eq $enabled "false" }}
{{- else if .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy" -}}
admissionregistration.k8s.io/v1
{{- else if .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy" -}}
admissionregistration.k8s.io/v1beta1
{{- else if eq $enabled "true" -}}
admissionregistration.k8s.io/{{ semverCompare ">=1.36.0-0" .Capabilities.KubeVersion.Version | ternary "v1" "v1beta1" }}
{{- end }}
{{- end }}
