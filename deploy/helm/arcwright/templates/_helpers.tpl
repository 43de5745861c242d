{{/* Short enough for every suffix to fit in a label. */}}
{{- define "arcwright.name" -}}
{{- $name := ternary .Release.Name (printf "%s-arcwright" .Release.Name) (contains "arcwright" .Release.Name) -}}
{{- if gt (len $name) 48 }}{{ $name = printf "%s-%s" (trunc 39 $name) (sha256sum $name | trunc 8) }}{{ end -}}
{{- $name -}}
{{- end }}

{{- define "arcwright.secret" -}}
{{- .Values.credentials.existingSecret | default (printf "%s-credentials" (include "arcwright.name" .)) -}}
{{- end }}

{{/* The templates below take the root context with a `role`, which is also the key of its values. */}}

{{- define "arcwright.selector" -}}
app.kubernetes.io/name: arcwright
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- with .role }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "arcwright.labels" -}}
{{ include "arcwright.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* A pod's spec, but for its containers. It gets only its role's credentials. */}}
{{- define "arcwright.pod" -}}
{{- $files := dict
  "coordinator" (list "ca.pem" "server.pem" "server.key" "client.token" "worker.token")
  "predictor" (list "ca.pem" "server.pem" "server.key" "client.token")
  "worker" (list "ca.pem" "worker.pem" "worker.key" "worker.token")
  "job" (list "ca.pem" "client.token") -}}
{{- if has .role (list "coordinator" "job") -}}
serviceAccountName: {{ include "arcwright.name" . }}
{{ end -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext: {{ toJson .Values.podSecurityContext }}
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
{{ pick (get .Values .role) "nodeSelector" "tolerations" "affinity" | toYaml }}
volumes:
  - name: tmp
    emptyDir: {}
  - name: credentials
    secret:
      secretName: {{ include "arcwright.secret" . | quote }}
      defaultMode: 0440
      items:
        {{- range get $files .role }}
        - {key: {{ . }}, path: {{ . }}}
        {{- end }}
  {{- if and .Values.data.existingClaim (ne .role "predictor") }}
  - name: data
    persistentVolumeClaim:
      claimName: {{ .Values.data.existingClaim | quote }}
      readOnly: {{ ne .role "job" }}
  {{- end }}
  {{- if and (eq .role "coordinator") (not .Values.store.url) }}
  - name: store
    persistentVolumeClaim:
      claimName: {{ .Values.store.existingClaim | default (printf "%s-store" (include "arcwright.name" .)) | quote }}
  {{- end }}
{{- end }}

{{/* A container, but for its arguments. It ends in `env`, so that a caller can add to that. */}}
{{- define "arcwright.container" -}}
{{- $usesS3 := has .role (list "coordinator" "job") -}}
name: {{ .role }}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
resources: {{ toJson (get .Values .role).resources }}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  - {name: credentials, mountPath: /credentials, readOnly: true}
  {{- if and .Values.data.existingClaim (ne .role "predictor") }}
  - {name: data, mountPath: /data, readOnly: {{ ne .role "job" }}}
  {{- end }}
  {{- if and (eq .role "coordinator") (not .Values.store.url) }}
  - {name: store, mountPath: /store}
  {{- end }}
{{- if and $usesS3 .Values.s3.existingSecret }}
envFrom:
  - secretRef: {name: {{ .Values.s3.existingSecret | quote }}}
{{- end }}
{{- $env := dict "ARCWRIGHT_CREDENTIALS" "/credentials" }}
{{- if $usesS3 }}
  {{- with .Values.s3.region }}{{ $_ := set $env "AWS_REGION" . }}{{ end }}
  {{- with .Values.s3.endpoint }}{{ $_ := set $env "AWS_ENDPOINT_URL" . }}{{ end }}
  {{- with .Values.s3.allowHttp }}{{ $_ := set $env "AWS_ALLOW_HTTP" . }}{{ end }}
{{- end }}
{{- $env = mergeOverwrite $env (get .Values .role).env }}
env:
  {{- range $name, $value := $env }}
  - {name: {{ quote $name }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}}
  {{- end }}
  {{- if not (hasKey $env "ARCWRIGHT_THREADS") }}
  - name: ARCWRIGHT_THREADS
    valueFrom: {resourceFieldRef: {resource: {{ dig "requests" "cpu" "" (get .Values .role).resources | empty | ternary "limits.cpu" "requests.cpu" }}}}
  {{- end }}
{{- end }}
