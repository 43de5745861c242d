{{- if not .Values.credentials.existingSecret }}
{{- $secret := include "arcwright.secret" . }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $secret }}
  labels: {{- include "arcwright.labels" . | nindent 4 }}
data:
  {{- with lookup "v1" "Secret" .Release.Namespace $secret }}
  {{- toYaml .data | nindent 2 }}
  {{- else }}
  {{- $hosts := concat (list "arcwright" "localhost") .Values.credentials.hosts }}
  {{- range list "coordinator" "predictor" }}
    {{- $service := printf "%s-%s" (include "arcwright.name" $) . }}
    {{- $qualified := printf "%s.%s" $service $.Release.Namespace }}
    {{- $hosts = concat $hosts (list $service $qualified (printf "%s.svc" $qualified)) }}
  {{- end }}
  {{- $days := 36500 }}
  {{- $authority := genCAWithKey "Arcwright authority" $days (genPrivateKey "ecdsa") }}
  {{- $server := genSignedCertWithKey "arcwright" (list "127.0.0.1") $hosts $days $authority (genPrivateKey "ecdsa") }}
  {{- $worker := genSignedCertWithKey "arcwright-worker" nil (list "arcwright-worker") $days $authority (genPrivateKey "ecdsa") }}
  ca.pem: {{ b64enc $authority.Cert }}
  server.pem: {{ b64enc $server.Cert }}
  server.key: {{ b64enc $server.Key }}
  worker.pem: {{ b64enc $worker.Cert }}
  worker.key: {{ b64enc $worker.Key }}
  client.token: {{ randBytes 32 | sha256sum | b64enc }}
  worker.token: {{ randBytes 32 | sha256sum | b64enc }}
  {{- end }}
{{- end }}
