{{- define "ebbtide.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The kubelet shares the agent's network, so loopback reaches a wildcard too. */}}
{{- define "ebbtide.healthz" -}}
{{- $port := regexFind ":[0-9]+$" .Values.listen | required "listen must be ADDRESS:PORT" }}
{{- $host := trimSuffix $port .Values.listen | trimAll "[]" -}}
httpGet:
  host: {{ get (dict "0.0.0.0" "127.0.0.1" "::" "::1") $host | default $host | quote }}
  port: {{ trimPrefix ":" $port }}
  path: /healthz
timeoutSeconds: 5
{{- end }}
